//! HTTP: who may ask, and for what.

use super::Source;
use super::view::Viewer;
use crate::error::{Error, Result};
use serde_json::{Value, json};
use std::io::{Cursor, Read};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use tiny_http::{Header, Method, Request, Response, Server};

const USUAL_PORT: u16 = 8642;
const MOST_BYTES: u64 = 1 << 20;
const STYLE: &str = concat!(include_str!("../report/html/page.css"), include_str!("explore.css"));
const SCRIPTS: [(&str, &str); 4] = [
    ("/explore.js", include_str!("explore.js")),
    ("/controls.js", include_str!("controls.js")),
    ("/pointer.js", include_str!("pointer.js")),
    ("/state.js", include_str!("state.js")),
];
/// Even if some text got through as markup, it could run no script and fetch nothing.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
                      img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

type Reply = Response<Cursor<Vec<u8>>>;

/// A server for one scenario.
pub struct Explorer {
    server: Server,
    port: u16,
    viewer: Viewer,
}

impl Explorer {
    /// Listens on this port of 127.0.0.1. With 0, the system picks a free one. With `None` it is 8642, so that a
    /// bookmark works again, or any free one if that is taken.
    pub fn listen(source: Source, port: impl Into<Option<u16>>) -> Result<Explorer> {
        let ports = port.into().map_or(vec![USUAL_PORT, 0], |port| vec![port]);
        let addresses: Vec<SocketAddr> =
            ports.iter().map(|port| (Ipv4Addr::LOCALHOST, *port).into()).collect();
        let viewer = Viewer::new(source)?;
        let listener = TcpListener::bind(&addresses[..])
            .map_err(|cause| Error::new(format!("cannot listen on port {}: {}", ports[0], cause.kind())))?;
        let port = listener.local_addr().map_err(Error::new)?.port();
        Ok(Explorer { server: Server::from_listener(listener, None).map_err(Error::new)?, port, viewer })
    }

    /// The address of the page.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/", self.port)
    }

    /// Answers until the process ends.
    pub fn serve(&self) {
        std::thread::scope(|scope| {
            for mut request in self.server.incoming_requests() {
                scope.spawn(move || {
                    let reply = self.answer(&mut request);
                    // A page that has moved on no longer listens.
                    _ = request.respond(reply);
                });
            }
        });
    }

    fn answer(&self, request: &mut Request) -> Reply {
        if !self.is_from_own_page(request) {
            return reply(403, "text/plain", format!("Open {}", self.url()));
        }
        let answer = match (request.method(), request.url()) {
            (Method::Get, "/") => return reply(200, "text/html", include_str!("explore.html")),
            (Method::Get, "/explore.css") => return reply(200, "text/css", STYLE),
            (Method::Get, url) if let Some((_, script)) = SCRIPTS.iter().find(|(own, _)| *own == url) => {
                return reply(200, "text/javascript", *script);
            }
            (Method::Post, "/form") => Viewer::form,
            (Method::Post, "/progress") => Viewer::progress,
            (Method::Post, "/stop") => Viewer::stop,
            (Method::Post, "/view") => Viewer::view,
            _ => return reply(404, "text/plain", "No such page"),
        };
        let question = serde_json::from_reader(request.as_reader().take(MOST_BYTES));
        json_reply(question.map_err(Error::new).and_then(|question| answer(&self.viewer, &question)))
    }

    /// Host stops a site whose name has been pointed at loopback. Origin, which a browser sends with every
    /// POST, stops any other site. A GET gives only the empty page, with nothing of the scenario.
    fn is_from_own_page(&self, request: &Request) -> bool {
        let header =
            |name| request.headers().iter().find(|it| it.field.equiv(name)).map(|it| it.value.as_str());
        let port = if self.port == 80 { String::new() } else { format!(":{}", self.port) };
        let is_own = |host: &&str| matches!(host.strip_suffix(&port), Some("127.0.0.1" | "localhost"));
        header("Host").filter(is_own).is_some_and(|host| match header("Origin") {
            Some(origin) => origin.strip_prefix("http://") == Some(host),
            None => *request.method() == Method::Get,
        })
    }
}

fn json_reply(result: Result<Value>) -> Reply {
    let (status, body) = match result {
        Ok(body) => (200, body),
        Err(error) if error.is_cancelled() => (409, json!({ "message": "A later change took over." })),
        Err(error) => (400, json!({ "key": error.key(), "message": error.to_string() })),
    };
    reply(status, "application/json", body.to_string())
}

fn reply(status: u16, kind: &str, body: impl Into<Vec<u8>>) -> Reply {
    let headers = [
        ("Content-Type", &*format!("{kind}; charset=utf-8")),
        ("Content-Security-Policy", POLICY),
        ("X-Content-Type-Options", "nosniff"),
        ("Cache-Control", "no-store"),
    ];
    let headers = headers.into_iter().filter_map(|(name, value)| Header::from_bytes(name, value).ok());
    headers.fold(Response::from_data(body).with_status_code(status), Response::with_header)
}
