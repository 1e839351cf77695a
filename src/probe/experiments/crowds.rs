//! A crowd meets one key, while the origin holds its loads.

use super::stage::{LONGEST_WAIT, Stage};
use crate::engine::{Time, ms, secs};
use crate::error::Result;
use crate::probe::clock::{now, sleep, sleep_until, until};
use crate::probe::expiry::{EAGER_FILL, Expiry};
use crate::probe::key::{Key, PATIENCE};
use crate::probe::origin::Gate;
use crate::probe::rig::Rig;
use crate::probe::traces::BeforeLoad;
use std::rc::Rc;

const READS_PER_COPY: usize = 8;
/// How long waiters have to take their turns, once the loads are let go.
const DRAIN: Time = secs(8);
/// The waiters on a slow load come this long after it, which tells a lease from their own deadline.
const HEAD_START: Time = ms(1250);

/// What a crowd finds in the cache.
#[derive(Clone, Copy, PartialEq)]
pub enum Found {
    Nothing,
    /// A value that was stored this long ago.
    Expired(Time),
    /// A value with this long to live, from an [`EAGER_FILL`].
    Fresh(Time),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Succeeds,
    Fails,
    /// The loads are still held when the watch ends.
    Never,
    LeaderKilled,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    pub loads: usize,
    pub failed: usize,
    /// Reads that got the value from before.
    pub old: usize,
}

/// An experiment, in enough detail to simulate it, and what came of it. Its times count from its first read.
#[derive(Clone)]
pub struct Crowd {
    pub name: &'static str,
    pub found: Found,
    pub ttl: Time,
    pub copies: usize,
    pub reads: usize,
    /// When the crowd came, if a leader went first.
    pub after_leader: Option<Time>,
    pub held: Time,
    pub ending: Ending,
    pub watched: Time,
    pub seen: Counts,
    /// While the loads were held.
    pub loads_at_once: usize,
    pub waiting: usize,
}

/// A crowd that is being played.
struct Playing {
    key: Key,
    began: Time,
    crowd: Crowd,
}

impl Playing {
    fn new(name: &'static str, key: Key, found: Found, copies: usize) -> Playing {
        key.set(Gate::HELD);
        let (after_leader, ending, seen) = (None, Ending::Never, Counts::default());
        let (reads, held, watched, loads_at_once, waiting) = (0, Time::ZERO, Time::ZERO, 0, 0);
        let crowd = Crowd {
            name,
            found,
            ttl: key.rig.ttl,
            copies,
            reads,
            after_leader,
            held,
            ending,
            watched,
            seen,
            loads_at_once,
            waiting,
        };
        Playing { key, began: now(), crowd }
    }

    async fn send(&mut self, reads: usize) -> Result<()> {
        self.crowd.after_leader =
            (self.key.reads().iter().any(|read| read.sent >= self.began)).then(|| now() - self.began);
        self.crowd.reads = reads;
        self.key.crowd(reads, self.crowd.copies, Time::ZERO).await
    }

    /// Lets the crowd settle, and then lets the loads end so.
    async fn end(mut self, ending: Ending) -> Crowd {
        self.key.settle().await;
        self.crowd.held = now() - self.began;
        (self.crowd.loads_at_once, self.crowd.waiting) = (self.counts(now()).loads, self.key.waiting());
        self.key.finish(if ending == Ending::Fails { Gate::FAILING } else { Gate::OPEN }, DRAIN).await;
        let watched = self.crowd.held + DRAIN;
        Crowd { ending, watched, seen: self.counts(now()), ..self.crowd }
    }

    /// Ends the watch at this moment.
    fn cut(&self, at: Time, ending: Ending) -> Crowd {
        let watched = at - self.began;
        Crowd { ending, held: watched, watched, seen: self.counts(at), ..self.crowd.clone() }
    }

    fn counts(&self, until: Time) -> Counts {
        let (reads, has_old) = (self.key.reads(), self.crowd.found != Found::Nothing);
        let answered = || reads.iter().filter(|read| read.sent >= self.began && read.answered <= until);
        Counts {
            loads: self.key.loads().iter().filter(|load| (self.began..=until).contains(&load.began)).count(),
            failed: answered().filter(|read| read.has_failed()).count(),
            old: answered().filter(|read| has_old && read.version() == Some(1)).count(),
        }
    }
}

/// What a crowd did that waited without so much as a read of Redis.
#[derive(Clone, Copy)]
pub struct FirstReads {
    /// It got its leader's answer.
    pub are_shared: bool,
    /// Each read for itself afterwards, so even a hit needs the lock.
    pub are_in_turn: bool,
}

pub async fn missing(stage: &Stage<'_>) -> Result<(Crowd, FirstReads)> {
    stage.rig.monitor.take().await?;
    let mut playing =
        Playing::new("a crowd on a missing key", Key::new(stage.rig), Found::Nothing, stage.copies);
    playing.key.lead(0).await;
    playing.send(READS_PER_COPY * stage.copies).await?;
    let reads =
        async || Ok(stage.rig.monitor.take().await?.iter().filter(|command| command.is_read()).count());
    playing.key.settle().await;
    let while_held: usize = reads().await?;
    let crowd = playing.end(Ending::Succeeds).await;
    let (have_not_read, read_later) =
        ((1..crowd.reads / 2).contains(&while_held), reads().await? > crowd.reads / 2);
    Ok((
        crowd,
        FirstReads { are_shared: have_not_read && !read_later, are_in_turn: have_not_read && read_later },
    ))
}

/// Also gives what the leader did before its load, and whether it checked that the lock was its own afterwards.
pub async fn expired(stage: &Stage<'_>, expiry: &Expiry) -> Result<(Crowd, BeforeLoad, bool)> {
    let (rig, key) = (stage.rig, Key::new(stage.rig));
    let fill = key.fill(0, Time::ZERO).await?;
    sleep_until(expiry.past(&fill) + ms(300)).await;
    rig.monitor.take().await?;
    let found = Found::Expired(now() - fill.load_ended);
    let mut playing = Playing::new("a crowd at expiry", key, found, stage.copies);
    playing.key.lead(0).await;
    let before = BeforeLoad::of(&rig.monitor.take().await?, &rig.origin.mark);
    playing.send(READS_PER_COPY * stage.copies).await?;
    let crowd = playing.end(Ending::Succeeds).await;
    let Some(lock) = before.atomic_lock() else { return Ok((crowd, before, false)) };
    // A refresh in the background unlocks after every read has been answered.
    sleep(rig.quiet.get()).await;
    let checks_owner = lock.owner_is_checked_by(&rig.monitor.take().await?);
    Ok((crowd, before, checks_owner))
}

pub async fn early(stage: &Stage<'_>, expiry: &Expiry) -> Result<Crowd> {
    let (key, lead) = (Key::new(stage.rig), expiry.eager_lead().unwrap_or_default());
    let fill = key.fill(0, EAGER_FILL).await?;
    sleep_until(*expiry.of(&fill).start() - lead).await;
    let mut playing = Playing::new("a crowd just before expiry", key, Found::Fresh(lead), stage.copies);
    playing.send(READS_PER_COPY * 4).await?;
    Ok(playing.end(Ending::Succeeds).await)
}

/// Also gives how long the key is then left alone, if it is.
pub async fn failing(stage: &Stage<'_>) -> Result<(Crowd, Option<Time>)> {
    let key = Key::new(stage.rig);
    let mut playing = Playing::new("a failing load", key.clone(), Found::Nothing, stage.copies);
    key.lead(0).await;
    playing.send(4 * stage.copies * stage.workers.min(4)).await?;
    let crowd = playing.end(Ending::Fails).await;
    let pause = if key.waiting() == 0 { pause_after_error(&key).await } else { None };
    key.set(Gate::OPEN);
    Ok((crowd, pause))
}

/// Whether waiters that do not share their leader's error then load all at once.
pub async fn waiters_rush_after_error(stage: &Stage<'_>) -> Result<bool> {
    let (rig, waiters) = (stage.rig, 4 * stage.workers.min(6));
    let key = Key::held(rig);
    key.lead(0).await;
    key.crowd(waiters, 1, Time::ZERO).await?;
    key.settle().await;
    let were_waiting = key.load_count() < waiters;
    key.set(Gate::FailingUpTo(key.load_count()));
    until(rig.quiet.get() * 5, || key.reads()[0].answer.is_some()).await;
    key.settle().await;
    let rush = were_waiting && key.load_count() > waiters;
    key.finish(Gate::OPEN, DRAIN).await;
    Ok(rush)
}

/// How long after the last load's failure the next one comes, if that is more than a moment. It is `NEVER` if the
/// probe could not wait for it.
pub async fn pause_after_error(key: &Key) -> Option<Time> {
    let (failed, moment) = (now(), key.rig.quiet.get() * 2);
    let pause = key.next_load(LONGEST_WAIT).await.map_or(Time::NEVER, |load| load - failed);
    (pause > moment).then_some(pause)
}

pub struct SlowLoad {
    pub crowd: Crowd,
    /// How long after the waiters came each further load began.
    pub loads: Vec<Time>,
    /// How long after they came each of them failed.
    pub failures: Vec<Time>,
    /// Whether the value of the last of those loads was served to the next reader.
    pub last_is_stored: bool,
}

pub async fn slow_load(stage: &Stage<'_>, copies: usize) -> Result<SlowLoad> {
    let (rig, waiters) = (stage.rig, 6 * stage.workers.min(4));
    let key = Key::new(rig);
    let mut playing = Playing::new("a slow load", key.clone(), Found::Nothing, copies);
    key.lead(0).await;
    sleep_until(playing.began + HEAD_START).await;
    let came = now();
    playing.send(waiters).await?;
    let leader_gave_up = || key.reads()[0].answered;
    let all_have_acted = || key.load_count() + playing.counts(now()).failed > waiters;
    until(LONGEST_WAIT - HEAD_START, || leader_gave_up() < Time::NEVER || all_have_acted()).await;
    // A loader with a timeout of its own ends the experiment early.
    let end = now().min(leader_gave_up() - rig.quiet.get());
    let crowd = playing.cut(end, Ending::Never);
    let since = |times: Vec<Time>| times.into_iter().filter(|at| *at <= end).map(|at| at - came).collect();
    let loads = since(key.loads().iter().skip(1).map(|load| load.began).collect());
    let failures =
        since(key.reads().iter().filter(|read| read.has_failed()).map(|read| read.answered).collect());

    let (last, waiting) = (key.load_count(), key.waiting());
    let mut last_is_stored = false;
    if last > 1 {
        key.set(Gate::HeldUpTo(last - 1));
        until(rig.quiet.get() * 5, || key.waiting() < waiting).await;
        drop(key.send(0));
        key.settle().await;
        last_is_stored = key.reads().last().and_then(|read| read.version()) == Some(last);
    }
    key.finish(Gate::OPEN, DRAIN).await;
    Ok(SlowLoad { crowd, loads, failures, last_is_stored })
}

/// Waiters that poll are answered a whole number of sleeps after they came. Others are answered all at once.
pub async fn staggered_waiters(rig: &Rc<Rig>) -> Result<Option<Time>> {
    // Lag can hide the beat, but cannot fake it.
    for _ in 0..4 {
        if let Some(poll) = beat_of_answers(rig).await? {
            return Ok(Some(poll));
        }
    }
    Ok(None)
}

async fn beat_of_answers(rig: &Rc<Rig>) -> Result<Option<Time>> {
    const WAITERS: usize = 12;
    let key = Key::held(rig);
    key.lead(0).await;
    key.crowd(WAITERS, 1, ms(87)).await?;
    key.finish(Gate::OPEN, PATIENCE).await;
    let waiters = &key.reads()[1..];
    let answers = || waiters.iter().map(|read| read.answered);
    let spread = answers().max().unwrap_or_default() - answers().min().unwrap_or_default();
    let fits = |poll: &Time| {
        let waits = waiters.iter().map(|read| read.answered - read.sent + ms(2));
        let on_the_beat =
            waits.filter(|wait| wait >= poll && *wait - wait.floor_to(*poll) < poll.scaled(0.2));
        spread * 2 > *poll && on_the_beat.count() * 4 >= WAITERS * 3
    };
    Ok([1000, 500, 250, 200].map(ms).into_iter().find(fits))
}

/// This costs the rig its first copy.
pub async fn killed_leader(rig: &Rc<Rig>) -> Result<Crowd> {
    let key = Key::new(rig);
    let mut playing = Playing::new("a killed leader", key.clone(), Found::Nothing, 1);
    key.lead(0).await;
    rig.kill(0);
    key.set(Gate::HeldUpTo(1));
    (playing.crowd.after_leader, playing.crowd.reads) = (Some(now() - playing.began), 1);
    drop(key.send(1));
    until(LONGEST_WAIT, || key.waiting() == 0).await;
    Ok(playing.cut(now(), Ending::LeaderKilled))
}
