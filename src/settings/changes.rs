//! The table of what differs between the versions of one program.

/// Declares `Change` for the `Version` that is in scope, from rows of minor version, name and description.
macro_rules! changes {
    ($($minor:literal $name:ident $what:literal,)*) => {
        /// Something that the program does from some version on.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Change {
            $(#[doc = $what] $name,)*
        }

        impl Change {
            /// The oldest version whose latest patch has it.
            pub const fn since(self) -> Version {
                match self {
                    $(Self::$name => Version($minor),)*
                }
            }
        }

        #[cfg(test)]
        const TABLE: &[(Change, &str)] = &[$((Change::$name, $what),)*];
    };
}

pub(super) use changes;
