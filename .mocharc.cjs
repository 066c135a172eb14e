// The quick run leaves out test/e2e, unless the command names something in it.
const withE2e = process.env.ANNAL_TEST_FULL || process.argv.some((word) => word.includes("test/e2e"));

module.exports = {
  require: ["test/support/typescript.mjs", "test/support/hooks.ts"],
  extension: [".test.ts"],
  recursive: true,
  ignore: withE2e ? [] : ["test/e2e/**"],
  timeout: 60_000,
  "forbid-only": true,
};
