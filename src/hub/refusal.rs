//! Why the Hub gave no file, and what to do about it.
//!
//! The codes are those of `hf_raise_for_status` in huggingface_hub 1.33.

use super::{Place, Reply};

pub const UNREACHABLE: &str = "The Hub could not be reached: you may be offline, or something \
    blocks it. Try again, pick a preset, or drop the model's files here.";

/// A whole sentence or two. Nothing that the server wrote is shown.
pub fn explain(reply: &Reply, place: &Place, has_token: bool) -> String {
    let Place { repository, revision, path, .. } = place;
    match (reply.status, reply.error_code.as_str()) {
        (429, _) => "The Hub is limiting requests from your address. Wait five minutes, add a \
            token, or drop the model's files here."
            .to_owned(),
        (_, "GatedRepo") if has_token => format!(
            "{repository} is gated, and this token has no access to it. Accept its terms on the \
             Hub, or drop its files here."
        ),
        (_, "GatedRepo") => format!(
            "{repository} is gated. Accept its terms on the Hub and add a token below, or drop \
             its config.json here."
        ),
        (_, "RevisionNotFound") => format!("{repository} has no revision {revision}."),
        _ if reply.lacks_file() && place.is_file => {
            format!("{repository} has no file {path}. Check the link, or give only the id.")
        }
        (401, _) if reply.error_message.starts_with("Invalid credentials") && has_token => {
            "The Hub does not accept this token. Correct it or clear it.".to_owned()
        }
        // The Hub answers 401 for both, so as not to reveal private names.
        (401 | 404, _) => format!(
            "{repository} was not found. Check the spelling, or add a token if it is private."
        ),
        (403, _) => format!(
            "The Hub forbids access to {repository}: it is disabled, or the token may not read \
             it. You can drop its files here."
        ),
        (status, _) => {
            format!("The Hub failed with status {status}. Try again, or drop the files here.")
        }
    }
}
