//! One of the strategies that a scenario compares.

use super::custom::{Custom, Make};
use super::{Parameter, Parameters};
use crate::error::{Error, Result};
use crate::schema::{self, Detail, FileValue, KeyInfo, Keys, Kind, keys, spelled_as_text};
use crate::strategy::{Builtin, Code, Parts, Preset, Read, Strategy};
use serde::{Serialize, Serializer};
use std::fmt;
use std::sync::Arc;
use toml::{Table, Value};

const MOST_PARTS_IN_A_NAME: usize = 3;

/// A named strategy with its settings: a `[[strategy]]` table, or custom code.
#[derive(Clone, PartialEq)]
pub struct Contender {
    /// Its name in tables and charts.
    pub name: String,
    /// The preset that it started from.
    pub preset: Preset,
    /// Its settings.
    pub parts: Parts,
    pub(super) custom: Option<Custom>,
}

impl Contender {
    /// Your own code. The parts for lifetime, stale window and warming apply to it as to a preset.
    pub fn custom(name: impl Into<String>, strategy: impl Strategy) -> Contender {
        let code: Arc<dyn Code> = Arc::new(strategy);
        Contender::made_by(name.into(), Arc::new(move |_| code.clone()))
    }

    /// As [`custom`](Contender::custom), with named parameters. Each is a key, such as `strategy.first_pause`, that
    /// [`Scenario::changed`](crate::Scenario::changed), sweeps, `tune` and `breakpoint` can vary. `make` is called again for each change.
    ///
    /// ```
    /// # use stampede_sim::{Contender, Failure, Found, Override, Request, Scenario, Strategy, Time, Value, ms};
    /// # struct Slow { pause: Time }
    /// # impl Strategy for Slow {
    /// #     async fn read(&self, req: &Request<'_>, _: Found) -> Result<Value, Failure> {
    /// #         req.sleep(self.pause).await?;
    /// #         req.load().await
    /// #     }
    /// # }
    /// let slow = Contender::tunable("slow", |its| Slow { pause: its.time("pause", ms(10), ms(1)..=ms(500)) });
    /// let sale = Scenario::flash_sale().with_strategies([slow]);
    /// let slower = sale.changed(&[Override::new("strategy.pause", ms(50))])?;
    /// assert_eq!(slower.strategies[0].parameters()[0].to_string(), "50ms");
    /// # Ok::<(), stampede_sim::Error>(())
    /// ```
    pub fn tunable<S: Strategy>(
        name: impl Into<String>,
        make: impl Fn(&mut Parameters<'_>) -> S + Send + Sync + 'static,
    ) -> Contender {
        Contender::made_by(name.into(), Arc::new(move |parameters| Arc::new(make(parameters))))
    }

    fn made_by(name: String, make: Arc<Make>) -> Contender {
        Contender { custom: Some(Custom::new(make, &[])), ..Contender::from(Preset::Naive).named(name) }
    }

    /// The parameters of a [tunable](Contender::tunable) strategy, with their values. Other strategies have none.
    pub fn parameters(&self) -> &[Parameter] {
        self.custom.as_ref().map_or(&[], |custom| &custom.parameters)
    }

    /// Refuses a parameter that no override could reach, or whose value is out of its range.
    fn check_parameters(&self) -> Result<()> {
        for (nth, parameter) in self.parameters().iter().enumerate() {
            let name = parameter.name();
            let is_plain = |sign: char| matches!(sign, 'a'..='z' | '0'..='9' | '_');
            if name.is_empty() || !name.chars().all(is_plain) {
                return Err(Error::about(
                    name,
                    "a parameter's name has only lower-case letters, digits and `_`",
                ));
            }
            if Contender::kind().key(name).is_some() {
                return Err(Error::about(
                    name,
                    "every strategy has this key; give the parameter another name",
                ));
            }
            if self.parameters()[..nth].iter().any(|earlier| earlier.name() == name) {
                return Err(Error::about(name, "is declared twice"));
            }
            parameter.check().map_err(|error| error.under(name))?;
        }
        Ok(())
    }

    /// Under another name.
    pub fn named(self, name: impl Into<String>) -> Contender {
        Contender { name: name.into(), ..self }
    }

    /// With some parts changed.
    pub fn with(mut self, change: impl FnOnce(&mut Parts)) -> Contender {
        change(&mut self.parts);
        self
    }

    /// Whether it runs custom code, which no file can hold.
    pub fn is_custom(&self) -> bool {
        self.custom.is_some()
    }

    /// The parts in which it differs from `preset`, each as a line of a scenario file.
    pub fn departures_from(&self, preset: Preset) -> Vec<String> {
        let departures = schema::write_keys(&self.parts, &preset.parts(), Detail::Stated);
        departures.iter().map(|(key, value)| format!("{key} = {value}")).collect()
    }

    /// A strategy that states neither a name nor a preset starts from `naive`, but with a lock it is naive no more.
    /// So it is named after the parts that it changes: `naive+lock`. Overrides come later, and leave that name alone.
    pub(super) fn name_after_parts(table: &mut Table) {
        let is_unnamed = !table.keys().any(|key| matches!(&*schema::plain_key(key), "name" | "preset"));
        let Some(own) = Contender::from_table(table.clone().into()).ok().filter(|_| is_unnamed) else {
            return;
        };
        let changed = schema::write_keys(&own.parts, &own.preset.parts(), Detail::Stated);
        let mut words: Vec<&str> =
            [own.preset.name()].into_iter().chain(changed.keys().map(String::as_str)).collect();
        if words.len() > 1 + MOST_PARTS_IN_A_NAME {
            words.splice(MOST_PARTS_IN_A_NAME.., ["more"]);
        }
        table.insert("name".into(), words.join("+").into());
    }

    fn from_table(value: Value) -> Result<Contender> {
        // This comes first, because the parameters of custom code are unknown keys here.
        let mut keys = value.as_table().into_iter().flatten();
        if keys.any(|(key, flag)| schema::plain_key(key) == "custom" && flag.as_bool() == Some(true)) {
            return Err(Error::about("custom", "this strategy is Rust code, which a file cannot hold"));
        }
        let mut table = schema::plain_table(value, Contender::kind().keys())?;
        let Label { preset, name, .. } = schema::take_keys(Label::default(), &mut table)?;
        let parts = schema::take_keys(preset.parts(), &mut table)?;
        Ok(Contender { name: name.unwrap_or(preset.name().into()), preset, parts, custom: None })
    }

    /// As [`Strategy::chance`], with no indirect call for the built-in strategy.
    #[inline(always)]
    pub(crate) fn chance(&self, read: &Read<'_>) -> f64 {
        match &self.custom {
            Some(custom) => custom.code.chance(read),
            None => Strategy::chance(&Builtin, read),
        }
    }

    pub(crate) fn code(&self) -> &dyn Code {
        self.custom.as_ref().map_or(&Builtin, |custom| &*custom.code)
    }
}

impl Preset {
    /// This preset with some parts changed, under a name of its own: `Xfetch.variant("eager", |parts| parts.beta = 2.0)`.
    pub fn variant(self, name: impl Into<String>, change: impl FnOnce(&mut Parts)) -> Contender {
        Contender::from(self).named(name).with(change)
    }
}

impl From<Preset> for Contender {
    fn from(preset: Preset) -> Contender {
        Contender { name: preset.name().into(), preset, parts: preset.parts(), custom: None }
    }
}

impl fmt::Debug for Contender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Contender").field(&self.name).field(&self.parts).field(&self.parameters()).finish()
    }
}

spelled_as_text!(Preset, Kind::Word(Preset::ALL.iter().map(|preset| preset.name()).collect()), |_, _| Ok(()));

keys! {
    /// The keys of a strategy that are no parts.
    struct Label {
        /// The values to start from.
        preset: Preset = Preset::Naive;
        /// Its name in tables, charts and files.
        name: Option<String> = None, unset("the preset's");
        /// Marks Rust code, so that a saved scenario is not run without it.
        custom: bool = false, advanced();
    }
}

impl FileValue for Contender {
    fn kind() -> Kind {
        Kind::Table(Label::default().keys().iter().chain(Parts::default().keys()).collect())
    }

    /// A preset's name will do for a table.
    fn read(value: Value, key: &KeyInfo) -> Result<Contender> {
        if value.is_str() {
            return Preset::read(value, key).map(Contender::from);
        }
        Contender::from_table(value)
    }

    fn write(&self, detail: Detail) -> Option<Value> {
        let is_short = detail == Detail::Stated;
        let name = Some(self.name.clone()).filter(|name| !is_short || name != self.preset.name());
        let label = Label { preset: self.preset, name, custom: self.is_custom() };
        let mut table = schema::write_keys(&label, &Label::default(), Detail::InForce);
        table.extend(self.parameters().iter().map(|it| (it.name().to_string(), it.written())));
        table.extend(schema::write_keys(&self.parts, &self.preset.parts(), detail));
        Some(table.into())
    }

    fn check(&self, _: &KeyInfo) -> Result<()> {
        schema::check_keys(&self.parts).and_then(|()| self.check_parameters())
    }
}

impl Serialize for Contender {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.write(Detail::All).serialize(serializer)
    }
}
