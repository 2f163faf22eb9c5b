import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { files: ["static/**"], languageOptions: { globals: globals.browser } },
  { files: ["test/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
