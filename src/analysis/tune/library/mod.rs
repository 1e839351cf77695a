//! What each caching library can be told, and how that is written in its own settings.

mod configurations;
mod settings;

pub(super) use configurations::Sizes;

use crate::engine::Time;
use crate::error::{Error, unknown};
use crate::strategy::{Parts, Preset};
use std::fmt;
use std::str::FromStr;

/// A caching library to which a search can keep. Get one by its name: `"rails".parse()`.
#[derive(Clone, Copy)]
pub struct Library {
    /// It has the library's name.
    preset: Preset,
    title: &'static str,
    /// Its example among the recipes, if it has one.
    recipe: Option<&'static str>,
    /// Everything that it can be told, starting from the preset. Among equals, the preferred one comes first.
    configurations: fn(Parts, &Sizes) -> Vec<Parts>,
    /// One of those as code, given the TTL.
    settings: fn(&Parts, Time) -> String,
}

macro_rules! libraries {
    ($($preset:ident $title:literal $recipe:expr, $name:ident;)*) => {
        &[$(Library {
            preset: Preset::$preset,
            title: $title,
            recipe: $recipe,
            configurations: configurations::$name,
            settings: settings::$name,
        }),*]
    };
}

impl Library {
    /// Every library that a search knows.
    pub const ALL: &[Library] = libraries! {
        Rails "Rails" Some("rails/app.rb"), rails;
        Laravel "Laravel" None, laravel;
        Caffeine "Caffeine" Some("caffeine/App.java"), caffeine;
        Fusioncache "FusionCache" None, fusioncache;
        Dogpile "dogpile.cache" Some("python/with_dogpile.py"), dogpile;
        Nginx "nginx" Some("nginx/start"), nginx;
    };

    /// Its name on the command line, which is that of its preset.
    pub fn name(self) -> &'static str {
        self.preset.name()
    }

    /// The code that gives it these parts and this TTL. The parts are those of a candidate of its search.
    pub fn settings(self, parts: &Parts, ttl: Time) -> String {
        (self.settings)(parts, ttl)
    }

    /// Everything that it can be told, given one stale window and one lease.
    #[doc(hidden)]
    pub fn examples(self, window: Time, lease: Time) -> Vec<Parts> {
        self.configurations(&Sizes::only(window, lease))
    }

    pub(crate) fn recipe(self) -> Option<&'static str> {
        self.recipe
    }

    pub(super) fn configurations(self, sizes: &Sizes) -> Vec<Parts> {
        (self.configurations)(self.preset.parts(), sizes)
    }
}

impl PartialEq for Library {
    fn eq(&self, other: &Library) -> bool {
        self.preset == other.preset
    }
}

impl fmt::Display for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.title)
    }
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Library {
    type Err = Error;

    fn from_str(name: &str) -> Result<Library, Error> {
        let (plain, all) = (name.trim().to_lowercase(), || Library::ALL.iter().copied());
        let found = all().find(|library| library.name() == plain || library.title.to_lowercase() == plain);
        found.ok_or_else(|| Error::new(unknown("library", &plain, all().map(Library::name))))
    }
}
