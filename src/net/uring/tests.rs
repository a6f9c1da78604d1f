use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;

use super::*;

const PATIENT: Wait = Wait::ForAny(Some(Duration::from_secs(60)));

/// More than there are buffers or submission entries, and few enough for the usual limit on files.
const SOCKETS: usize = 450;

/// More bytes than the receive buffers hold, in short and vectored sends.
#[test]
fn bytes_arrive_whole_and_in_order() {
    let (mut ring, (near, far)) = (Ring::new().unwrap(), UnixStream::pair().unwrap());
    let big: Vec<u8> = (0..5_000_000u32).map(|number| (number % 251) as u8).collect();
    let mut outgoing = Box::<Outgoing>::default();
    outgoing.replies.bulk_shared(big.clone().into());
    outgoing.replies.bulk(&big);
    let expected = outgoing.replies.pieces(0).collect::<Vec<_>>().concat();
    let (mut received, mut unsent, mut is_receiving) = (Vec::new(), Some(outgoing), false);
    while received.len() < expected.len() {
        if let Some(outgoing) = unsent.take() {
            ring.send(near.as_raw_fd(), outgoing);
        }
        if !std::mem::replace(&mut is_receiving, true) {
            ring.receive(far.as_raw_fd());
        }
        ring.exchange(PATIENT, |event| match event {
            Event::Received(_, bytes) => received.extend_from_slice(bytes),
            Event::ReceiveEnded { peer_finished: false, .. } => is_receiving = false,
            Event::Sent(_, outgoing, Ok(_)) => unsent = Some(outgoing).filter(|it| it.unsent() > 0),
            _ => panic!("nothing else happens here"),
        });
    }
    assert!(received == expected);
}

#[test]
fn a_crowd_takes_turns_at_the_buffers() {
    let with_a_byte = |_| {
        let (near, mut far) = UnixStream::pair().unwrap();
        far.write_all(b"x").unwrap();
        near
    };
    let (mut ring, sockets) = (Ring::new().unwrap(), Vec::from_iter((0..SOCKETS).map(with_a_byte)));
    let mut waiting = Vec::from_iter(sockets.iter().map(AsRawFd::as_raw_fd));
    let (mut received, mut attempts) = (0, 0);
    while received < SOCKETS {
        attempts += waiting.len();
        waiting.drain(..).for_each(|socket| ring.receive(socket));
        ring.exchange(PATIENT, |event| match event {
            Event::Received(_, bytes) => received += bytes.len(),
            Event::ReceiveEnded { socket, peer_finished: false } => waiting.push(socket),
            _ => {}
        });
    }
    assert!(attempts <= 2 * SOCKETS, "{attempts} attempts");
}

#[test]
fn every_cancelled_operation_reports_its_end() {
    let (mut ring, (near, _far)) = (Ring::new().unwrap(), UnixStream::pair().unwrap());
    let sockets = Vec::from_iter((0..SOCKETS).map(|_| near.try_clone().unwrap()));
    sockets.iter().for_each(|socket| ring.receive(socket.as_raw_fd()));
    sockets.iter().for_each(|socket| ring.stop_receiving(socket.as_raw_fd()));
    let mut ended = 0;
    while ended < SOCKETS {
        ring.exchange(PATIENT, |event| {
            assert!(matches!(event, Event::ReceiveEnded { peer_finished: false, .. }));
            ended += 1;
        });
    }
}
