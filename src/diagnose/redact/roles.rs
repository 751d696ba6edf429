//! What each word of a config's line is for.

use super::shape::{atoms, contains_login, contains_token, is_vocabulary, mentions_credentials};
use crate::diagnose::config::{Line, SECTION_KEYWORDS, is_in};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An address, or the name of a section, server, ACL or file. Messages need these to be shown.
    Name,
    /// May be a password, a token or a key.
    Credential,
    Other,
}

/// Keywords whose next word is a name.
const NAMING_FIRST: &str = "acl bind dgram-bind log use_backend default_backend use-server user \
    group table errorfiles chroot pidfile lua-load lua-load-per-thread localpeer crt-base ca-base";
/// Keywords whose next two words are names.
const NAMING_TWO: &str = "server peer nameserver mailer errorfile";
/// Options whose next word is a name.
const NAMING: &str = "crt crt-list ca-file crl-file -f socket peers resolvers track from groups \
    users name table file lf-file errorfile server-state-file cache-use cache-store";
/// Words after which the values are credentials.
const OPENING: &str = "auth basic agent-send send-lf send-binary send-binary-lf string lf-string rstring \
    binary body body-lf";
/// Words that are followed by a name and then its value.
const ASSIGNING: &str = "set-header add-header replace-header replace-value early-hint hdr \
    set-param setenv presetenv set-map";

pub fn roles(line: &Line) -> Vec<Role> {
    let mut roles = Vec::with_capacity(line.words.len());
    // How many values have come since a word announced credentials.
    let mut values: Option<usize> = None;
    let (mut in_condition, mut in_braces) = (false, false);
    for (index, word) in line.words.iter().enumerate() {
        let text = word.text.as_str();
        let before = index.checked_sub(1).map_or("", |index| line.word(index));
        if ["if", "unless", "{", "!{", "}"].contains(&text) && values != Some(0) {
            (values, in_condition, in_braces) = (None, true, text.ends_with('{'));
            roles.push(Role::Other);
            continue;
        }
        // Braces that were forgotten, or written without their spaces.
        in_braces |= in_condition && text.contains(['(', '{']) && !text.contains("${");
        let role = if word.unclosed
            || contains_login(text)
            || is_stray(index, text)
            || is_packed(line, text)
        {
            Role::Credential
        } else if let Some(count) = &mut values {
            value_role(text, before, count)
        } else if is_name(line, index) || (in_condition && !in_braces && !contains_token(text)) {
            Role::Name
        } else if contains_literal(text) {
            Role::Credential
        } else {
            Role::Other
        };
        if values.is_none() && role != Role::Name && opens_values(line, index, in_braces) {
            values = Some(0);
        }
        roles.push(role);
    }
    roles
}

/// A first word with these characters is no keyword, but the rest of a value from the line above.
fn is_stray(index: usize, text: &str) -> bool {
    index == 0 && text.contains(|c: char| "!$%&*+=?^~".contains(c))
}

/// One word with both a name and its password: `bob:otter`, or headers within `option httpchk`.
fn is_packed(line: &Line, text: &str) -> bool {
    match line.keyword() {
        "user" => text.contains(':'),
        "stats" => text.contains(':') && line.word(1).starts_with('a'),
        "option" => {
            text.contains(':')
                && (mentions_credentials(text) || regex!("(?i)cookie|x-").is_match(text))
        }
        _ => false,
    }
}

fn contains_literal(text: &str) -> bool {
    text.contains('(') && regex!(r"\b(str|bin|hmac|jwt_verify|aes_gcm_\w+|concat)\(").is_match(text)
}

fn is_name(line: &Line, index: usize) -> bool {
    let keyword = line.keyword();
    match index {
        0 => false,
        1 if is_in(SECTION_KEYWORDS, keyword) || is_in(NAMING_FIRST, keyword) => true,
        1 | 2 if is_in(NAMING_TWO, keyword) => true,
        1..=3 if keyword == "server-template" => true,
        _ => is_in(NAMING, line.word(index - 1)) || line.word(index).starts_with("http_auth"),
    }
}

fn opens_values(line: &Line, index: usize, in_braces: bool) -> bool {
    let text = line.word(index);
    let before = index.checked_sub(1).map_or("", |index| line.word(index));
    // A value that is compared with a header, cookie or parameter may be a token.
    let reads_request = (in_braces || line.keyword() == "acl")
        && regex!(r"hdr|cook|url_?p|var\(").is_match(text)
        && !regex!(r"(?i)\((host|user-agent|origin|referer|upgrade|connection|content-type|x-forwarded-\w+)\)").is_match(text);
    let is_harmless_header = || {
        regex!(r"(?i)^(host|location|connection|vary|(x-forwarded|content|cache|strict-transport|access-control|x-frame|x-content|x-real|referrer)-.*)$")
            .is_match(text)
    };
    reads_request
        || (line.keyword() == "user" && index == 2)
        || (line.keyword() == "tcp-check" && text == "send")
        || (is_in(OPENING, &text.to_ascii_lowercase()) && before != "http-request")
        || (is_in(ASSIGNING, before) && !is_harmless_header())
        || mentions_credentials(text)
}

fn value_role(text: &str, before: &str, count: &mut usize) -> Role {
    if before == "-f" || before == "groups" {
        *count += 1;
        return Role::Name;
    }
    let is_flag = (text.len() == 2 && text.starts_with('-')) || before == "-m";
    let is_fetch =
        regex!(r"^%\[.*\]$|^[a-z._,]+\(.*\)[a-z_,]*$").is_match(text) && !contains_literal(text);
    // A password may be any word, but later words that HAProxy knows are options.
    let is_option = *count > 0 && atoms(text).all(is_vocabulary) && atoms(text).next().is_some();
    if !is_flag || text == "found" {
        *count += 1;
    }
    if is_flag || is_fetch || is_option { Role::Other } else { Role::Credential }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn credentials(raw: &str) -> String {
        let line = Line::parse(1, raw);
        let words = line.words.iter().zip(roles(&line));
        let found = words.filter(|(_, role)| *role == Role::Credential);
        found.map(|(word, _)| word.text.as_str()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn credentials_are_known_by_their_place() {
        for (line, expected) in [
            ("user bob insecure-password admin groups ops", "admin"),
            ("user bob insecure-pasword wet otter", "wet otter"),
            ("stats auth bob:otter", "bob:otter"),
            ("http-request set-header X-Id wet otter if internal", "wet otter"),
            ("http-request deny unless { req.hdr(x-id) -m str otter } local", "otter"),
            ("http-check send meth GET uri /?key=otter hdr X-Id wet", "/?key=otter wet"),
            ("http-request set-var(txn.a) str(otter)", "str(otter)"),
            ("server one https://bob:otter@api check", "https://bob:otter@api"),
            ("setenv A otter", "otter"),
            ("http-request deny unless req.hdr(x-id) -m str otter", "otter"),
            ("http-request deny unless {req.hdr(x-id) -m str otter}", "otter}"),
            ("option httpchk GET / HTTP/1.1,Authorization:otter", "HTTP/1.1,Authorization:otter"),
            ("user bob:otter", "bob:otter"),
            ("stats authh bob:otter", "bob:otter"),
            ("server one api:80 agent-send otter", "otter"),
            ("http-request set-header X-Forwarded-Proto https", ""),
            ("http-request set-header X-Client %[src]", ""),
            ("acl shop hdr(host) -i shop.example.com", ""),
            ("use_backend token-service if has-token", ""),
        ] {
            assert_eq!(credentials(line), expected, "{line}");
        }
    }
}
