module.exports = {
  require: ["test/support/typescript.mjs", "test/support/hooks.ts"],
  extension: [".test.ts"],
  recursive: true,
  timeout: 60_000,
  "forbid-only": true,
};
