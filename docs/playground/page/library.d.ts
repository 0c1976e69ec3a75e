// What build.js provides to the page.

/** By the path of each example, the paths and texts of its files. */
declare const EXAMPLES: Record<string, [string, string][]>;

/** The bindings that are generated from library/lib.rs. */
declare module "bauml-library" {
  export default function start(options: { module_or_path: WebAssembly.Module }): Promise<unknown>;

  export function check(
    paths: string[],
    contents: Uint8Array[],
    target: string,
    only: string[],
    effort: number,
  ): { html: string; json: string; read: string[] };
}
