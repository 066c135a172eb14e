#!/usr/bin/env node
import { runProgram } from "./chunks.ts";

runProgram();
