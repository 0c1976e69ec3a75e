//! `bauml fmt` on files and folders.

use crate::sandbox::Sandbox;

const UNTIDY: &str = "class  Lamp{lit:Boolean} -- é";
const TIDY: &str = "class Lamp { lit : Boolean }  -- é\n";

#[test]
fn check_changes_nothing_and_formatting_satisfies_it() {
    let sandbox = Sandbox::with(&[("m/a b.bauml", UNTIDY), ("m/tidy.bauml", TIDY), ("m/other.use", UNTIDY)]);
    assert_eq!(sandbox.run(&["fmt", "--check", "m"]).says(1, &[]).out, "m/a b.bauml: is not formatted\n");
    assert_eq!(sandbox.read("m/a b.bauml"), UNTIDY);
    assert_eq!(sandbox.run(&["fmt", "m"]).says(0, &[]).out, "m/a b.bauml: formatted\n");
    assert_eq!([sandbox.read("m/a b.bauml"), sandbox.read("m/other.use")], [TIDY, UNTIDY]);
    assert_eq!(sandbox.run(&["fmt", "--check", "m"]).says(0, &[]).out, "");
    assert_eq!(sandbox.0.join("m").read_dir().unwrap().count(), 3);
}

#[test]
fn a_file_that_cannot_be_formatted_is_left_alone_and_stops_no_other() {
    let sandbox = Sandbox::with(&[
        ("broken.bauml", "class  A {\n n Integer }"),
        ("a.use", UNTIDY),
        ("z.bauml", UNTIDY),
    ]);
    sandbox.write("latin.bauml", b"class  A -- \xe9");
    sandbox.run(&["fmt", "broken.bauml", "a.use", "latin.bauml", "missing.bauml", "z.bauml"]).says(
        2,
        &["broken.bauml:2:4", "a.use is not a .bauml file", "not UTF-8", "cannot read missing.bauml"],
    );
    assert_eq!([sandbox.read("broken.bauml"), sandbox.read("z.bauml")], ["class  A {\n n Integer }", TIDY]);
    assert_eq!(std::fs::read(sandbox.0.join("latin.bauml")).unwrap(), b"class  A -- \xe9");
}

#[cfg(unix)]
#[test]
fn a_link_stays_a_link_and_permissions_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let sandbox = Sandbox::with(&[("real.bauml", UNTIDY)]);
    let (real, link) = (sandbox.0.join("real.bauml"), sandbox.0.join("link.bauml"));
    std::fs::set_permissions(&real, PermissionsExt::from_mode(0o640)).unwrap();
    symlink(&real, &link).unwrap();
    sandbox.run(&["fmt", "link.bauml"]).says(0, &[]);
    assert!(link.is_symlink());
    assert_eq!(
        (sandbox.read("real.bauml").as_str(), real.metadata().unwrap().permissions().mode() & 0o777),
        (TIDY, 0o640)
    );
}
