//! Strategies that are Rust code. No file can hold them, so a change to a scenario carries them over by hand.

use super::{Contender, Override, Parameter, Parameters, Scenario};
use crate::error::{Error, Result, unknown};
use crate::schema::{FileValue, plain_key};
use crate::strategy::{Code, Preset, Strategy};
use std::sync::Arc;

type Make = dyn Fn(&mut Parameters<'_>) -> Arc<dyn Code> + Send + Sync;

/// A user's strategy, and the way to make it again with other parameters.
#[derive(Clone)]
pub(super) struct Custom {
    pub code: Arc<dyn Code>,
    parameters: Vec<Parameter>,
    make: Arc<Make>,
}

impl Custom {
    fn new(make: Arc<Make>, in_force: &[Parameter]) -> Custom {
        let (code, parameters) = Parameters::declared_by(in_force, &*make);
        Custom { code, parameters, make }
    }
}

impl PartialEq for Custom {
    fn eq(&self, other: &Custom) -> bool {
        Arc::ptr_eq(&self.make, &other.make) && self.parameters == other.parameters
    }
}

impl Contender {
    /// Your own code. The parts for lifetime, stale window and warming apply to it as to a preset.
    pub fn custom(name: impl Into<String>, strategy: impl Strategy) -> Contender {
        let code: Arc<dyn Code> = Arc::new(strategy);
        Contender::made_by(name.into(), Arc::new(move |_| code.clone()))
    }

    /// As [`custom`](Contender::custom), with named parameters. Each is a key, such as `strategy.first_pause`, that
    /// [`Scenario::changed`], sweeps, `tune` and `breakpoint` can vary. `make` is called again for each change.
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
    pub(super) fn check_parameters(&self) -> Result<()> {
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

    fn set_parameter(&mut self, change: &Override) -> Result<()> {
        let Some(Custom { parameters, make, .. }) = &mut self.custom else { return Ok(()) };
        for parameter in parameters.iter_mut().filter(|it| it.name() == last_key(&change.path)) {
            *parameter = parameter.read(change.parsed()).map_err(|error| error.under(&change.path))?;
        }
        self.custom = Some(Custom::new(make.clone(), parameters));
        Ok(())
    }
}

fn last_key(path: &str) -> String {
    plain_key(path.rsplit('.').next().unwrap_or(path))
}

impl Scenario {
    /// Each place for a strategy: those that are compared, then the pinned one of each class.
    fn contenders_mut(&mut self) -> impl Iterator<Item = Option<&mut Contender>> {
        let of_classes = self.classes.iter_mut().map(|class| &mut class.strategy);
        let pinned = [&mut self.traffic.strategy].into_iter().chain(of_classes).map(Option::as_mut);
        self.strategies.iter_mut().map(Some).chain(pinned)
    }

    /// The strategies that have parameters, among those whose key the path would be. Each comes with its place.
    fn tunables_at(&self, path: &str) -> Vec<(usize, &Contender)> {
        let in_list = |list: &str, nth: usize, name: &str, end: &str| {
            ["".into(), format!(".{name}"), format!(".{}", nth + 1)].map(|item| format!("{list}{item}{end}"))
        };
        let compared = self.strategies.iter().enumerate();
        let compared = compared.map(|(nth, it)| (Some(it), in_list("strategy", nth, &it.name, "").to_vec()));
        let main = (self.traffic.strategy.as_ref(), vec!["traffic.strategy".to_string()]);
        let of_classes = self.classes.iter().enumerate().map(|(nth, class)| {
            (class.strategy.as_ref(), in_list("class", nth, &class.name, ".strategy").to_vec())
        });
        let (path, key) = (Override::plain_path(path), last_key(path));
        let places = compared.chain([main]).chain(of_classes).enumerate();
        let reached = places.filter(|(_, (_, tables))| tables.iter().any(|it| path == format!("{it}.{key}")));
        let reached = reached.filter_map(|(place, (contender, _))| Some((place, contender?)));
        reached.filter(|(_, contender)| !contender.parameters().is_empty()).collect()
    }

    /// The parameter of a custom strategy that is at this path, if there is one.
    pub(crate) fn parameter_at(&self, path: &str) -> Option<&Parameter> {
        let mut parameters = self.tunables_at(path).into_iter().flat_map(|(_, it)| it.parameters());
        parameters.find(|parameter| parameter.name() == last_key(path))
    }

    /// Applies the overrides that are for parameters, and gives the others to `change_the_rest`, with a scenario that
    /// a file can hold. The custom code is then put back into the result.
    pub(super) fn keeping_custom_code(
        &self,
        overrides: &[Override],
        change_the_rest: impl FnOnce(&Scenario, &[Override]) -> Result<Scenario>,
    ) -> Result<Scenario> {
        if !self.strategies.iter().chain(self.pinned_strategies().flatten()).any(Contender::is_custom) {
            return change_the_rest(self, overrides);
        }
        let (mut own, mut rest) = (self.clone(), Vec::new());
        for change in overrides {
            if !own.set_parameters(change)? {
                rest.push(change.clone());
            }
        }
        let mut codes: Vec<_> = own.contenders_mut().map(|place| place?.custom.take()).collect();
        let pinned = codes.split_off(self.strategies.len());
        let mut changed = change_the_rest(&own, &rest)?;
        codes.resize(changed.strategies.len(), None);
        for (place, code) in changed.contenders_mut().zip(codes.into_iter().chain(pinned)) {
            if let Some(contender) = place {
                contender.custom = code;
            }
        }
        Ok(changed)
    }

    /// Whether the override was for a parameter. Strategies that lack the parameter stay as they are.
    fn set_parameters(&mut self, change: &Override) -> Result<bool> {
        let (tunables, key, kind) =
            (self.tunables_at(&change.path), last_key(&change.path), Contender::kind());
        if tunables.is_empty() || kind.key(&key).is_some() {
            return Ok(false);
        }
        if self.parameter_at(&change.path).is_none() {
            let parameters = tunables.iter().flat_map(|(_, it)| it.parameters()).map(Parameter::name);
            let known = parameters.chain(kind.keys().iter().map(|key| key.name));
            return Err(Error::about(&change.path, unknown("key", &key, known)));
        }
        let places: Vec<usize> = tunables.into_iter().map(|(place, _)| place).collect();
        let chosen = self.contenders_mut().enumerate().filter(|(place, _)| places.contains(place));
        chosen.filter_map(|(_, it)| it).try_for_each(|contender| contender.set_parameter(change))?;
        Ok(true)
    }
}
