//! As much HTTP as the probe needs, on loopback.

use crate::error::{Error, Result};
use crate::harness::claim_port;
use http_body_util::{BodyExt, Limited};
use hyper::header::{CONNECTION, HOST};
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode, client, server};
use hyper_util::rt::TokioIo;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::spawn_local;

const LONGEST_BODY: usize = 1 << 20;

pub async fn connect(port: u16) -> std::io::Result<TcpStream> {
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    stream.set_nodelay(true).map(|()| stream)
}

/// One request, on a connection of its own.
pub async fn get(port: u16, path: &str) -> Result<(StatusCode, String)> {
    let stream = connect(port).await.map_err(Error::new)?;
    let (mut sender, connection) =
        client::conn::http1::handshake(TokioIo::new(stream)).await.map_err(Error::new)?;
    spawn_local(connection);
    let request = Request::get(path).header(HOST, format!("127.0.0.1:{port}")).header(CONNECTION, "close");
    let response =
        sender.send_request(request.body(String::new()).map_err(Error::new)?).await.map_err(Error::new)?;
    let status = response.status();
    let body = Limited::new(response.into_body(), LONGEST_BODY).collect().await.map_err(Error::new)?;
    Ok((status, String::from_utf8_lossy(&body.to_bytes()).into()))
}

/// Listens on a free port, and gives the claim on it too.
pub fn listen() -> std::io::Result<(u16, TcpListener, UdpSocket)> {
    let socket = TcpSocket::new_v4()?;
    let (port, claim) = claim_port()?;
    // A free port may still have closed connections of an earlier probe in TIME_WAIT.
    socket.set_reuseaddr(true)?;
    socket.bind(SocketAddr::from((Ipv4Addr::LOCALHOST, port)))?;
    Ok((port, socket.listen(1024)?, claim))
}

/// Answers each request by its path, on a free port, which it returns.
pub fn serve(answer: impl AsyncFn(String) -> (StatusCode, String) + Clone + 'static) -> std::io::Result<u16> {
    let (port, listener, _claim) = listen()?;
    spawn_local(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let answer = answer.clone();
            let service = service_fn(move |request: Request<_>| {
                let (answer, path) = (answer.clone(), request.uri().path().to_string());
                async move {
                    let (status, body) = answer(path).await;
                    Response::builder().status(status).header("content-type", "text/plain").body(body)
                }
            });
            spawn_local(server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        }
    });
    Ok(port)
}
