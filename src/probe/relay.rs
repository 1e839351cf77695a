//! Stands between a copy and its Redis, and can make every reply late. That shows which commands wait for which.

use super::clock::sleep;
use super::http::{connect, listen};
use crate::engine::Time;
use std::cell::Cell;
use std::io;
use std::net::UdpSocket;
use std::rc::Rc;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy};
use tokio::net::TcpStream;
use tokio::task::{JoinHandle, spawn_local};

pub struct Relay {
    pub port: u16,
    /// How long each reply is held back.
    pub delay: Rc<Cell<Time>>,
    accepting: JoinHandle<()>,
    /// It keeps other probes off the port once the relay has stopped.
    _claim: UdpSocket,
}

impl Relay {
    pub fn start(redis_port: u16) -> io::Result<Relay> {
        let ((port, listener, _claim), delay) = (listen()?, Rc::<Cell<Time>>::default());
        let shared = delay.clone();
        let accepting = spawn_local(async move {
            while let Ok((client, _)) = listener.accept().await {
                spawn_local(pass_on(client, redis_port, shared.clone()));
            }
        });
        Ok(Relay { port, delay, accepting, _claim })
    }

    /// Refuses connections from now on.
    pub fn stop(&self) {
        self.accepting.abort();
    }
}

/// When either side hangs up, so does the relay.
async fn pass_on(mut client: TcpStream, redis_port: u16, delay: Rc<Cell<Time>>) -> io::Result<()> {
    client.set_nodelay(true)?;
    let mut redis = connect(redis_port).await?;
    let ((mut commands, mut to_client), (mut replies, mut to_redis)) = (client.split(), redis.split());
    let back = async {
        let mut bytes = [0; 4096];
        while let length @ 1.. = replies.read(&mut bytes).await? {
            if delay.get() > Time::ZERO {
                sleep(delay.get()).await;
            }
            to_client.write_all(&bytes[..length]).await?;
        }
        Ok(())
    };
    tokio::select! {
        ended = copy(&mut commands, &mut to_redis) => ended.map(drop),
        ended = back => ended,
    }
}
