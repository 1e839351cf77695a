//! The shape of the source: layers import one way, files have no circles, and a type's methods stay together.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

const LAYERS: &str = include_str!("../../src/layers.txt");
const MOST_FILES_WITH_METHODS: usize = 3;

/// The code of each module of a crate, by its path, without comments and unit tests.
struct Source(BTreeMap<String, String>);

impl Source {
    fn read() -> Source {
        Source::of("src")
    }

    fn of(folder: &str) -> Source {
        let mut source = Source(BTreeMap::new());
        source.add("crate", &Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
        source
    }

    fn add(&mut self, module: &str, folder: &Path) {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<PathBuf>>()
        {
            let name = match path.file_stem().unwrap().to_str().unwrap() {
                "bin" => continue,
                "mod" | "lib" | "main" => module.to_string(),
                stem => format!("{module}::{stem}"),
            };
            if path.is_dir() {
                self.add(&name, &path);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                let text = fs::read_to_string(&path).unwrap();
                let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
                let code = lines.filter(|line| !line.trim_start().starts_with("//"));
                self.0.insert(name, code.collect::<Vec<_>>().join("\n"));
            }
        }
    }

    /// The module that defines what `path` means in `module`, if it is in this crate.
    fn definer(&self, module: &str, path: &str) -> Option<String> {
        let (first, rest) = path.split_once("::").unwrap_or((path, ""));
        let inner = match first {
            "crate" => "crate".to_string(),
            "self" | "" => module.to_string(),
            "super" => module.rsplit_once("::")?.0.to_string(),
            name => format!("{module}::{name}"),
        };
        if self.0.contains_key(&inner) {
            return if rest.is_empty() { Some(inner) } else { self.definer(&inner, rest) };
        }
        let imports = paths_in(&self.0[module]).into_iter().filter(|it| it.is_use);
        let mut imports = imports.filter(|it| it.path.ends_with(&format!("::{first}")) && it.path != path);
        imports.next().map_or(Some(module.to_string()), |import| {
            let is_ours = self.is_local(module, &import.path);
            is_ours.then(|| self.definer(module, &format!("{}::{rest}", import.path)))?
        })
    }

    fn is_local(&self, module: &str, path: &str) -> bool {
        let first = path.split("::").next().unwrap();
        ["crate", "super"].contains(&first) || self.0.contains_key(&format!("{module}::{first}"))
    }

    /// The modules whose items `module` uses. Passing one on with `pub use` is no use.
    fn imports(&self, module: &str) -> BTreeSet<String> {
        let code = &self.0[module];
        let is_only_passed_on = |Mention { path, is_export, .. }: &Mention| {
            let words = code.split(|c: char| !c.is_alphanumeric() && c != '_');
            let is_called =
                |name: &str| name.starts_with(char::is_lowercase) && code.contains(&format!(" {name}("));
            let name = path.rsplit("::").next().unwrap();
            let is_named =
                name.starts_with(char::is_uppercase) && words.filter(|word| *word == name).count() > 1;
            *is_export && !is_named && !is_called(name)
        };
        let used =
            paths_in(code).into_iter().filter(|it| !is_only_passed_on(it) && self.is_local(module, &it.path));
        used.filter_map(|it| self.definer(module, &it.path)).filter(|other| other != module).collect()
    }
}

struct Mention {
    path: String,
    is_use: bool,
    is_export: bool,
}

/// Each path with a `::` in it. `a::{b, c}` gives two.
fn paths_in(code: &str) -> Vec<Mention> {
    let is_in_path = |c: char| c.is_alphanumeric() || c == '_' || c == ':';
    let mut mentions = Vec::new();
    for statement in code.split(';') {
        let head =
            statement.lines().find(|line| line.split(' ').any(|word| word == "use") && !line.contains('"'));
        let (is_use, is_export) = (head.is_some(), head.is_some_and(|line| line.starts_with("pub")));
        let mut prefixes = vec![String::new()];
        for piece in statement.split_inclusive(|c| !is_in_path(c)) {
            let word = piece.trim_end_matches(|c| !is_in_path(c));
            let path = format!("{}{word}", prefixes.last().unwrap());
            if piece.ends_with("::{") {
                prefixes.push(path);
                continue;
            }
            if !word.is_empty() && path.contains("::") {
                mentions.push(Mention { path: path.trim_end_matches("::self").into(), is_use, is_export });
            }
            if piece.ends_with('}') && prefixes.len() > 1 {
                prefixes.pop();
            }
        }
    }
    mentions
}

fn layer_of(module: &str) -> Option<&str> {
    module.split("::").nth(1)
}

#[test]
fn the_list_of_layers_is_the_source() {
    let source = Source::read();
    let found: BTreeSet<&str> = source.0.keys().filter_map(|module| layer_of(module)).collect();
    assert_eq!(found, LAYERS.split_whitespace().collect());
}

#[test]
fn each_layer_uses_only_those_above_it() {
    let source = Source::read();
    let depth = |name: &str| LAYERS.lines().position(|layer| layer.split(' ').any(|it| it == name));
    for (module, own) in source.0.keys().filter_map(|module| Some((module, layer_of(module)?))) {
        for used in source.imports(module) {
            let is_allowed = layer_of(&used).is_some_and(|other| other == own || depth(other) < depth(own));
            assert!(is_allowed, "{module} uses {used}");
        }
        assert!(own == "analysis" || !source.0[module].contains("rayon::"), "{module} uses rayon");
    }
}

type Imports = BTreeSet<(String, String)>;

fn all_imports(source: &Source) -> Imports {
    let of = |module: &String| {
        source.imports(module).into_iter().map(|used| (module.clone(), used)).collect::<Vec<_>>()
    };
    source.0.keys().flat_map(of).collect()
}

/// Lists the imports that are part of a circle.
fn circles(imports: &Imports) -> String {
    let leads_to = |from: &String, to: &String| {
        let (mut seen, mut next) = (BTreeSet::new(), vec![from]);
        while let Some(module) = next.pop() {
            let own = imports.range((module.clone(), String::new())..).take_while(|(user, _)| user == module);
            next.extend(own.map(|(_, used)| used).filter(|used| seen.insert(*used)));
        }
        seen.contains(to)
    };
    let in_circles = imports.iter().filter(|(module, used)| leads_to(used, module));
    in_circles.map(|(module, used)| format!("{module} uses {used}\n").replace("crate::", "")).collect()
}

/// The same imports with each folder taken whole: `a::b::c` using `a::d::e` is `a::b` using `a::d`.
fn between_neighbours(imports: &Imports) -> Imports {
    let whole = |(module, used): &(String, String)| {
        let depth = module.split("::").zip(used.split("::")).position(|(one, other)| one != other)? + 1;
        Some([module, used].map(|path| path.split("::").take(depth).collect::<Vec<_>>().join("::")).into())
    };
    imports.iter().filter_map(whole).collect()
}

#[test]
fn no_files_or_folders_import_each_other_in_a_circle() {
    let imports = all_imports(&Source::read());
    assert!(
        imports.contains(&("crate::scenario::builder".into(), "crate::scenario::event".into())),
        "imports are seen"
    );
    let listed = circles(&imports) + &circles(&between_neighbours(&imports));
    assert!(listed.is_empty(), "{listed}");
}

#[test]
fn the_parts_of_the_live_harness_import_each_other_in_no_circle() {
    let parts = |(module, used): &(String, String)| Some((layer_of(module)?.into(), layer_of(used)?.into()));
    let mut imports: Imports = all_imports(&Source::of("live/src")).iter().filter_map(parts).collect();
    imports.retain(|(part, used)| part != used);
    assert!(imports.contains(&("measure".into(), "app".into())), "imports are seen");
    assert_eq!(circles(&imports), "");
}

#[test]
fn a_circle_of_folders_is_seen_where_no_files_make_one() {
    let imports = [("a::read::lines", "a::study::loads"), ("a::study::loads", "a::read::entry")];
    let imports = imports.map(|(module, used)| (module.into(), used.into())).into();
    assert_eq!(circles(&imports), "");
    assert_eq!(circles(&between_neighbours(&imports)), "a::read uses a::study\na::study uses a::read\n");
}

#[test]
fn the_model_opens_no_file_but_a_scenario() {
    let model: Vec<&str> = LAYERS.split_whitespace().take_while(|layer| *layer != "analysis").collect();
    let Source(mut modules) = Source::read();
    modules.retain(|module, code| {
        layer_of(module).is_some_and(|layer| model.contains(&layer)) && code.contains("std::fs")
    });
    assert_eq!(modules.keys().collect::<Vec<_>>(), ["crate::scenario::file"]);
}

#[test]
fn no_type_has_methods_in_more_than_three_files() {
    let source = Source::read();
    let mut files = BTreeMap::<_, BTreeSet<&str>>::new();
    for (module, code) in &source.0 {
        for head in code.lines().filter(|line| line.starts_with("impl") && !line.contains(" for ")) {
            let after_generics =
                head.split_once("> ").filter(|_| head.starts_with("impl<")).or(head.split_once(' '));
            let name = after_generics.unwrap().1.split(['<', ' ']).next().unwrap();
            files.entry((source.definer(module, name), name)).or_default().insert(module);
        }
    }
    assert!(files.keys().any(|(_, name)| *name == "Scenario"), "methods are seen");
    files.retain(|_, files| files.len() > MOST_FILES_WITH_METHODS);
    assert!(files.is_empty(), "{files:#?}");
}
