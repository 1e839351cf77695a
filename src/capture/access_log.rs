//! Logs of web requests. A key is a host and a request's whole target.

use super::action::Action;
use super::clock::Clock;
use super::commands::operation;
use super::entry::{Entries, Format, until_quote};
use super::text::{Fault, JOINED};
use crate::engine::Time;
use crate::traffic::Unused;
use std::borrow::Cow;
use std::net::IpAddr;

const NO_STAMP: Fault = Fault::Skip("it has no [time] before a \"request\", as lines of an access log do");
const NO_TYPE: Fault = Fault::Skip("it does not start with a protocol and a time, as lines of an ALB log do");
const NO_TIMERS: Fault =
    Fault::Skip("it has no [time], server and five timers, as lines of HAProxy's HTTP log do");
const CUT_OFF: Fault = Fault::Skip("its request is cut off");

/// The common and combined logs of nginx and Apache: `... [31/Jan/2024:18:00:05 +0100] "GET /a?b HTTP/1.1" 200 ...`.
#[derive(Clone, Default)]
pub(super) struct AccessLog {
    clock: Clock,
    has_hosts: bool,
}

impl Format for AccessLog {
    fn name(&self) -> String {
        if self.has_hosts {
            "an access log (a key has the host beside the client's address)"
        } else {
            "an access log"
        }
        .into()
    }

    fn read(&mut self, line: &[u8], entries: &mut Entries) -> Result<Time, Fault> {
        check_one_stamp(line)?;
        // Brackets and quotes may come earlier, around an IPv6 address or an empty user name.
        let quote =
            memchr::memchr_iter(b'"', line).find(|at| line[..*at].ends_with(b"] ")).ok_or(NO_STAMP)?;
        let bracket = memchr::memrchr(b'[', &line[..quote]).ok_or(NO_STAMP)?;
        let at = self.clock.read(&line[bracket + 1..quote - 2])?;
        let (request, rest) = until_quote(&line[quote + 1..]).ok_or(CUT_OFF)?;
        if let Some((action, target)) = request_line(request, &mut entries.unused) {
            let action = action.answered(rest.get(1..4).unwrap_or_default());
            match virtual_host(&line[..bracket], &mut entries.unused) {
                None => entries.push(at, &[target], 0, action),
                Some(host) => {
                    self.has_hosts = true;
                    entries.push(at, &[&host_name(host), target], 0, action)
                }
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
        if memchr::memchr_iter(b'Z', line).filter(|at| line[*at..].starts_with(b"Z app/")).count() > 1 {
            return Err(JOINED);
        }
        let (answered, status) = (fields.next().ok_or(NO_TYPE)?, fields.nth(6).ok_or(CUT_OFF)?);
        let (request, rest) =
            fields.nth(3).and_then(|rest| until_quote(rest.strip_prefix(b"\"")?)).ok_or(CUT_OFF)?;
        // The line's own time is that of the answer, and slow answers come in bunches.
        let after_agent = rest.strip_prefix(b" \"").and_then(until_quote).map(|(_, rest)| rest);
        let created = after_agent.and_then(|rest| rest.split(|byte| *byte == b' ').nth(8));
        let at = self.0.read(created.filter(|stamp| stamp.ends_with(b"Z")).unwrap_or(answered))?;
        if let Some((action, url)) = request_line(request, &mut entries.unused) {
            let (host, target) = split_url(url);
            entries.push(at, &[&host_name(host), target], 0, action.answered(status));
        }
        Ok(at)
    }
}

/// HAProxy's `option httplog`: `192.0.2.1:5000 [31/Jan/2024:18:00:05.250] front shop/web1 0/0/1/12/13 200 ... "GET /a HTTP/1.1"`.
#[derive(Clone, Default)]
pub(super) struct HaproxyLog(Clock);

impl Format for HaproxyLog {
    fn name(&self) -> String {
        "an HAProxy log".into()
    }

    fn read(&mut self, line: &[u8], entries: &mut Entries) -> Result<Time, Fault> {
        check_one_stamp(line)?;
        let bracket =
            memchr::memchr_iter(b'[', line).find(|at| line.get(at + 3) == Some(&b'/')).ok_or(NO_TIMERS)?;
        let mut fields = line[bracket + 1..].splitn(6, |byte| *byte == b' ');
        let stamp = fields.next().and_then(|stamp| stamp.strip_suffix(b"]")).ok_or(NO_TIMERS)?;
        fields.nth(2).filter(|timers| timers.split(|byte| *byte == b'/').count() == 5).ok_or(NO_TIMERS)?;
        let (at, (status, rest)) = (self.0.read(stamp)?, fields.next().zip(fields.next()).ok_or(CUT_OFF)?);
        // Captured headers come first, in braces. HAProxy writes a quote in a URL as `#22`, and leaves a backslash alone.
        let headers_end = memchr::memchr_iter(b'}', rest).find(|at| rest[*at..].starts_with(b"} \""));
        let request = rest[headers_end.unwrap_or(0)..].splitn(3, |byte| *byte == b'"').collect::<Vec<_>>();
        let [_, request, _] = request[..] else { return Err(CUT_OFF) };
        if let Some((action, url)) = request_line(request, &mut entries.unused) {
            // Only requests in HTTP/2 show their host, and a page is the same in either version.
            entries.push(at, &[split_url(url).1], 0, action.answered(status));
        }
        Ok(at)
    }
}

/// Each record has one time such as ` [31/Jan/2024`.
#[inline]
fn check_one_stamp(line: &[u8]) -> Result<(), Fault> {
    let is_stamp = |at: &usize| {
        matches!(line[at.saturating_sub(1)..], [b' ', b'[', _, _, b'/', b'A'..=b'Z', _, _, b'/', ..])
    };
    memchr::memchr_iter(b'[', line).filter(is_stamp).nth(1).map_or(Ok(()), |_| Err(JOINED))
}

/// Of `GET /a?b HTTP/1.1`. Servers log what they could not parse too, such as `-` or the start of a TLS handshake.
#[inline]
pub(super) fn request_line<'a>(request: &'a [u8], unused: &mut Unused) -> Option<(Action, &'a [u8])> {
    let (method, rest) =
        request.split_at(request.iter().position(|byte| *byte == b' ').unwrap_or(request.len()));
    match (operation(method), rest) {
        (Some(Ok(action)), [_, rest @ ..]) => {
            let version =
                rest.iter().rposition(|byte| *byte == b' ').filter(|at| rest[*at..].starts_with(b" HTTP/"));
            return Some((action, &rest[..version.unwrap_or(rest.len())]));
        }
        (Some(Err(what)), _) => unused.add_named(what, method),
        _ => unused.add(1, "request(s) with no known method"),
    }
    None
}

/// The host of a URL, and all that follows it. What has no scheme has no host.
pub(super) fn split_url(url: &[u8]) -> (&[u8], &[u8]) {
    let scheme = url.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    match url[scheme..].strip_prefix(b"://") {
        Some(rest) => rest.split_at(memchr::memchr(b'/', rest).unwrap_or(rest.len())),
        None => (&[], url),
    }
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

/// The top-level domains in wide use, apart from those of countries. The name of a pod may have a dot too, and `prod`
/// is a top-level domain, so the full list would not tell the two apart.
const DOMAINS: &str = "com net org edu gov mil int info biz name pro mobi asia app dev cloud shop store online site tech xyz \
                       blog news live club top page example internal local localhost lan corp";

/// Such as `shop.example`, `localhost` or anything with a port, as Apache's `%v:%p` writes it.
fn is_host(word: &[u8]) -> bool {
    let name = host_name(word);
    let last_label = name.rsplit(|byte| *byte == b'.').next().unwrap_or_default();
    let is_top_level = matches!(last_label, [b'a'..=b'z', b'a'..=b'z'])
        || last_label.starts_with(b"xn--")
        || DOMAINS.split(' ').any(|domain| domain.as_bytes() == last_label);
    let has_domain = last_label.len() < name.len() && is_top_level;
    name.iter().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(byte))
        && (has_domain || name.len() < word.len() || *name == *b"localhost")
}

/// The host in `shop.example:443 192.0.2.1 - user`. Some logs have it second, and some have a proxy's address there.
#[inline]
fn virtual_host<'a>(before_time: &'a [u8], unused: &mut Unused) -> Option<&'a [u8]> {
    let (first, rest) = before_time.split_at(memchr::memchr(b' ', before_time)?);
    let mut words = rest[1..].split(|byte| *byte == b' ');
    let second = words.next().filter(|word| *word != b"-")?;
    words.next().filter(|identity| *identity == b"-")?;
    let word = [first, second].into_iter().find(|word| !is_address(word))?;
    if !is_host(word) {
        unused.add_named(
            "word(s) beside the client's address, with no port and no common domain to make a host",
            word,
        );
        return None;
    }
    Some(word)
}
