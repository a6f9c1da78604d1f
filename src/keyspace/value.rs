//! A value of any type.

use crate::types::Stored;
use crate::types::hash::Hash;
use crate::types::list::List;
use crate::types::set::Set;
use crate::types::sorted_set::SortedSet;
use crate::types::stream::Stream;
use crate::types::string::Str;

/// A type that a key can hold.
pub trait Typed: Stored + Into<Value> {
    const TYPE: ValueType;

    fn within(value: &Value) -> Option<&Self>;

    fn within_mut(value: &mut Value) -> Option<&mut Self>;
}

macro_rules! value_types {
    ($($variant:ident($type:ty) = $name:literal,)*) => {
        #[derive(Clone)]
        pub enum Value {
            $($variant($type),)*
        }

        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum ValueType {
            $($variant,)*
        }

        impl ValueType {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The answer to `TYPE`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub(super) fn empty_value(self) -> Value {
                match self { $(Self::$variant => Value::$variant(<$type>::default()),)* }
            }
        }

        impl Value {
            #[inline]
            pub fn value_type(&self) -> ValueType {
                match self { $(Self::$variant(_) => ValueType::$variant,)* }
            }

            #[inline]
            pub(super) fn packed(&self) -> Option<&[u8]> {
                match self { $(Self::$variant(value) => value.packed(),)* }
            }

            #[inline]
            pub(super) fn load_packed(&mut self, bytes: &[u8]) {
                match self { $(Self::$variant(value) => value.load_packed(bytes),)* }
            }

            #[inline]
            pub fn heap_bytes(&self) -> usize {
                match self { $(Self::$variant(value) => value.heap_bytes(),)* }
            }

            #[inline]
            pub fn is_spent(&self) -> bool {
                match self { $(Self::$variant(value) => value.is_spent(),)* }
            }

            pub fn encoding(&self) -> &'static str {
                match self { $(Self::$variant(value) => value.encoding(),)* }
            }
        }

        $(
            impl From<$type> for Value {
                fn from(value: $type) -> Self {
                    Self::$variant(value)
                }
            }

            impl Typed for $type {
                const TYPE: ValueType = ValueType::$variant;

                #[inline]
                fn within(value: &Value) -> Option<&Self> {
                    if let Value::$variant(value) = value { Some(value) } else { None }
                }

                #[inline]
                fn within_mut(value: &mut Value) -> Option<&mut Self> {
                    if let Value::$variant(value) = value { Some(value) } else { None }
                }
            }
        )*
    };
}

value_types! {
    String(Str) = "string",
    List(List) = "list",
    Set(Set) = "set",
    SortedSet(SortedSet) = "zset",
    Hash(Hash) = "hash",
    Stream(Stream) = "stream",
}
