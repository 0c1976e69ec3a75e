// A package holds only files of its own folder, so the grammar and the licence are copied in before it is made.

const { cpSync } = require("node:fs");

cpSync("../bauml.tmLanguage.json", "dist/bauml.tmLanguage.json");
cpSync("../../LICENSE", "LICENSE");
