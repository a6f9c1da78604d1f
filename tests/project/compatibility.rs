//! Holds `docs/compatibility.md` against the command table.

use ringer::commands::unsupported::UNSUPPORTED;
use ringer::resp::OwnedRequest;

const PAGE: &str = include_str!("../../docs/compatibility.md");

fn listed_as_missing() -> Vec<&'static str> {
    let section = PAGE.split("\n## ").find(|it| it.starts_with("Missing commands")).unwrap();
    let rows = section.lines().filter(|line| line.starts_with('|'));
    rows.flat_map(|row| row.split('`').skip(1).step_by(2)).collect()
}

#[test]
fn the_page_lists_just_the_commands_that_are_refused() {
    let refused: Vec<_> = UNSUPPORTED.iter().flat_map(|(_, names)| *names).copied().collect();
    assert_eq!(listed_as_missing(), refused);
}

#[test]
fn no_command_on_the_page_has_a_row() {
    let table = ringer::server::command_table();
    for name in listed_as_missing() {
        let request: OwnedRequest = name.split(' ').collect();
        let row = table.find(&request.args());
        assert!(row.is_none_or(|row| row.name_words < request.args().total()), "{name} exists");
    }
}
