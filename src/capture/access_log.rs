//! Logs of web requests. A key is a host and a request's whole target.

use super::clock::Clock;
use super::entry::{Action, Entries, Format, until_quote};
use super::text::Fault;
use crate::engine::Time;
use std::borrow::Cow;
use std::net::IpAddr;

const NO_STAMP: Fault = Fault::Skip("it has no [time] before a \"request\", as lines of an access log do");
const NO_TYPE: Fault = Fault::Skip("it does not start with a protocol and a time, as lines of an ALB log do");
const CUT_OFF: Fault = Fault::Skip("its request is cut off");

/// The common and combined logs of nginx and Apache: `... [31/Jan/2024:18:00:05 +0100] "GET /a?b HTTP/1.1" 200 ...`.
#[derive(Clone, Default)]
pub(super) struct AccessLog(Clock);

impl Format for AccessLog {
    fn name(&self) -> String {
        "an access log".into()
    }

    fn read(&mut self, line: &[u8], entries: &mut Entries) -> Result<Time, Fault> {
        // Brackets and quotes may come earlier, around an IPv6 address or an empty user name.
        let quote =
            memchr::memchr_iter(b'"', line).find(|at| line[..*at].ends_with(b"] ")).ok_or(NO_STAMP)?;
        let bracket = memchr::memrchr(b'[', &line[..quote]).ok_or(NO_STAMP)?;
        let at = self.0.read(&line[bracket + 1..quote - 2])?;
        let (request, rest) = until_quote(&line[quote + 1..]).ok_or(CUT_OFF)?;
        if let Some((action, target)) = request_line(request) {
            let action = action.answered(rest.get(1..4).unwrap_or_default());
            match virtual_host(&line[..bracket]) {
                None => entries.push(at, &[target], 0, action),
                Some(host) => entries.push(at, &[&host_name(host), target], 0, action),
            };
        }
        Ok(at)
    }
}

/// The log of an AWS Application Load Balancer.
#[derive(Clone, Default)]
pub(super) struct LoadBalancerLog(Clock);

impl Format for LoadBalancerLog {
    fn name(&self) -> String {
        "an AWS ALB log".into()
    }

    fn read(&mut self, line: &[u8], entries: &mut Entries) -> Result<Time, Fault> {
        let mut fields = line.splitn(13, |byte| *byte == b' ');
        let protocol = fields.next().unwrap_or_default();
        if !matches!(protocol, b"http" | b"https" | b"h2" | b"grpcs" | b"ws" | b"wss") {
            return Err(NO_TYPE);
        }
        let (answered, status) = (fields.next().ok_or(NO_TYPE)?, fields.nth(6).ok_or(CUT_OFF)?);
        let (request, rest) =
            fields.nth(3).and_then(|rest| until_quote(rest.strip_prefix(b"\"")?)).ok_or(CUT_OFF)?;
        // The line's own time is that of the answer, and slow answers come in bunches.
        let after_agent = rest.strip_prefix(b" \"").and_then(until_quote).map(|(_, rest)| rest);
        let created = after_agent.and_then(|rest| rest.split(|byte| *byte == b' ').nth(8));
        let at = self.0.read(created.filter(|stamp| stamp.ends_with(b"Z")).unwrap_or(answered))?;
        if let Some((action, url)) = request_line(request) {
            let url = memchr::memmem::find(url, b"://").map_or(url, |scheme| &url[scheme + 3..]);
            let (host, target) = url.split_at(memchr::memchr(b'/', url).unwrap_or(url.len()));
            entries.push(at, &[&host_name(host), target], 0, action.answered(status));
        }
        Ok(at)
    }
}

/// Of `GET /a?b HTTP/1.1`. Servers log what they could not parse too, such as `-` or the start of a TLS handshake.
#[inline]
pub(super) fn request_line(request: &[u8]) -> Option<(Action, &[u8])> {
    let space = request.iter().position(|byte| *byte == b' ')?;
    let rest = &request[space + 1..];
    let version = rest.iter().rposition(|byte| *byte == b' ').filter(|at| rest[*at..].starts_with(b" HTTP/"));
    Some((Action::in_any_case(&request[..space])?, &rest[..version.unwrap_or(rest.len())]))
}

/// Without its port, since a page is the same over HTTP and HTTPS.
pub(super) fn host_name(host: &[u8]) -> Cow<'_, [u8]> {
    let port = host.iter().rposition(|byte| !byte.is_ascii_digit()).filter(|at| host[*at] == b':');
    let name = &host[..port.unwrap_or(host.len())];
    if name.iter().any(u8::is_ascii_uppercase) { name.to_ascii_lowercase().into() } else { name.into() }
}

pub(super) fn is_address(word: &[u8]) -> bool {
    str::from_utf8(word).is_ok_and(|word| word.trim_end_matches(',').parse::<IpAddr>().is_ok())
}

/// The host in `shop.example:443 192.0.2.1 - user`. Some logs have it second, and some have a proxy's address there.
#[inline]
fn virtual_host(before_time: &[u8]) -> Option<&[u8]> {
    let mut words = before_time.split(|byte| *byte == b' ');
    let (first, second) = (words.next()?, words.next().filter(|word| *word != b"-")?);
    words.next().filter(|identity| *identity == b"-")?;
    match (is_address(first), is_address(second)) {
        (false, _) => Some(first),
        (true, false) => Some(second),
        (true, true) => None,
    }
}
