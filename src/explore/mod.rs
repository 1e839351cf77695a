//! The page of `stampede explore`. It is served on loopback, and uses the analysis and the charts of `run`.
//!
//! The page's state is in its address, and the server keeps none of it. Each request holds all of its settings, and becomes the same
//! overrides that the command line would be given.

mod form;
mod keys;
mod pin;
mod server;
mod settings;
mod sliders;
mod tabs;
mod view;

pub use server::Explorer;
pub use settings::Source;
