use crate::named::named_enum;

named_enum! {
    /// A permission held by an API key or a token.
    Scope {
        FilesRead = "files:read",
        FilesWrite = "files:write",
        FilesDelete = "files:delete",
        FilesModerate = "files:moderate",
        UsersRead = "users:read",
        UsersWrite = "users:write",
        SpacesRead = "spaces:read",
        SpacesWrite = "spaces:write",
        TokensWrite = "tokens:write",
        ProjectAdmin = "project:admin",
    }
}

impl Scope {
    /// Deleting a file is not counted, since a limited token may do that.
    pub fn allows_writing(self) -> bool {
        !matches!(self, Self::FilesRead | Self::FilesDelete | Self::UsersRead | Self::SpacesRead)
    }

    pub fn names(scopes: &[Self]) -> Vec<&'static str> {
        scopes.iter().map(|scope| scope.as_str()).collect()
    }
}

named_enum! {
    /// What a token is bound to, and which login an integration key opens.
    SubjectKind {
        User = "user",
        Space = "space",
    }
}

impl SubjectKind {
    pub fn default_scopes(self) -> Vec<Scope> {
        match self {
            Self::User => Scope::ALL
                .iter()
                .copied()
                .filter(|scope| {
                    !matches!(scope, Scope::FilesModerate | Scope::UsersWrite | Scope::ProjectAdmin)
                })
                .collect(),
            Self::Space => vec![Scope::FilesRead, Scope::FilesWrite],
        }
    }
}

pub const DEFAULT_TOKEN_SECONDS: i32 = 3600;
pub const MAX_TOKEN_SECONDS: i32 = 12 * 3600;
