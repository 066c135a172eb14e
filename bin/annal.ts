#!/usr/bin/env node
import module from "node:module";

// From Node 22 on, this spares each launch compiling the program again. It covers only what is loaded after it.
(module as { enableCompileCache?(): void }).enableCompileCache?.();
await import("./main.ts");
