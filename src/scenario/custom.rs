//! A strategy that is Rust code.

use super::{Parameter, Parameters};
use crate::error::Result;
use crate::strategy::Code;
use std::sync::Arc;
use toml::Value;

pub(super) type Make = dyn Fn(&mut Parameters<'_>) -> Arc<dyn Code> + Send + Sync;

/// A user's strategy, and the way to make it again with other parameters.
#[derive(Clone)]
pub(super) struct Custom {
    pub code: Arc<dyn Code>,
    pub parameters: Vec<Parameter>,
    make: Arc<Make>,
}

impl Custom {
    pub fn new(make: Arc<Make>, in_force: &[Parameter]) -> Custom {
        let (code, parameters) = Parameters::declared_by(in_force, &*make);
        Custom { code, parameters, make }
    }

    /// Makes the strategy again with this value, if it has a parameter of this name.
    pub fn set(&mut self, name: &str, value: Value) -> Result<()> {
        if let Some(parameter) = self.parameters.iter_mut().find(|parameter| parameter.name() == name) {
            *parameter = parameter.read(value)?;
            *self = Custom::new(self.make.clone(), &self.parameters);
        }
        Ok(())
    }
}

impl PartialEq for Custom {
    fn eq(&self, other: &Custom) -> bool {
        Arc::ptr_eq(&self.make, &other.make) && self.parameters == other.parameters
    }
}
