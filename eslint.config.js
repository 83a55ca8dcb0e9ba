const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
  js.configs.recommended,
  { ignores: ["examples/**", "web/**"], languageOptions: { globals: globals.node } },
  {
    files: ["examples/web/*.js", "src/os/*.js", "src/export/*.js"],
    languageOptions: { sourceType: "script", globals: globals.browser },
  },
  { files: ["web/**/*.js"], languageOptions: { sourceType: "module", globals: globals.browser } },
  {
    /* These do not survive the C preprocessor and Emscripten's linker. */
    files: ["src/os/*.js"],
    languageOptions: { ecmaVersion: 2017 },
    rules: {
      semi: "error",
      "no-restricted-syntax": [
        "error",
        "Literal[regex]",
        "Literal[raw=/^'|\\\\/]",
        "TemplateLiteral",
        "ObjectPattern",
        "ArrayPattern",
      ],
    },
  },
];
