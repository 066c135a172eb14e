// `annal/plugin` alone, which the loader hands to users' plugins.
export * from "./api/sdk.ts";
