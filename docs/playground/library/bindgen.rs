//! `bindgen MODULE FOLDER` writes the JavaScript through which a page calls the WebAssembly module.
//!
//! It does the work of the `wasm-bindgen` command, which must have the very version that the module was built
//! with. As a dependency it has, and nobody needs to install it.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [module, folder] = &Vec::from_iter(std::env::args_os().skip(1))[..] else {
        return Err("usage: bindgen MODULE FOLDER".into());
    };
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen.input_path(module).out_name("bauml").web(true)?.omit_default_module_path(true);
    Ok(bindgen.remove_name_section(true).generate(folder)?)
}
