//! What the simulation knows about one try of a request.

use crate::engine::{Id, Time};
use crate::simulation::clients::Client;
use crate::simulation::reads::Site;

#[derive(Clone, Copy)]
pub struct Attempt {
    pub client: Client,
    pub began: Time,
    pub site: Site,
    /// No client waits for it any more.
    pub is_answered: bool,
    pub has_worker: bool,
    /// How many things a page waits for.
    pub open: u16,
    /// Its one read, unless it is a page.
    pub read: Option<Id>,
}

impl Attempt {
    #[inline]
    pub fn new(client: Client, began: Time, site: Site) -> Attempt {
        Attempt { client, began, site, is_answered: false, has_worker: false, open: 0, read: None }
    }
}
