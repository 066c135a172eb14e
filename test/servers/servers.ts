// A real Ollama and a real llama.cpp server on loopback, each with toy.gguf. That is no language model: its weights are
// constructed so that it thinks "plan.", calls `read {"path":"a.txt"}`, and after any result says "All_done.".
// Its tokens are single bytes, and its window is 32,768.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { until } from "../support/scratch.ts";

const HOW_TO_INSTALL = `Install both, and put them on PATH:
  brew install ollama llama.cpp
or, with micromamba or conda, in two environments (in one, Ollama loads llama.cpp's ggml and crashes):
  micromamba create -p ~/annal-ollama -c conda-forge 'ollama=*=cpu*'
  micromamba create -p ~/annal-llama -c conda-forge 'llama.cpp=*=cpu*'
  PATH=~/annal-ollama/bin:~/annal-llama/bin:$PATH npm run test:servers`;

export class RealServer {
  url = "";
  private readonly folder = mkdtempSync(join(tmpdir(), "annal-server-"));
  private readonly env: Record<string, string> = { PATH: process.env.PATH ?? "", HOME: this.folder };
  private end = async (): Promise<unknown> => undefined;

  async startOllama() {
    const port = await freePort();
    Object.assign(this.env, { OLLAMA_HOST: `127.0.0.1:${port}`, OLLAMA_NO_CLOUD: "1" });
    await this.start("ollama", ["serve"], port, "/api/version");
    const toy = readFileSync(join(import.meta.dirname, "Modelfile"), "utf8");
    const modelfiles = {
      toy,
      // Only Ollama's own API lets a request set the window, and the others would cut the prompt at 4,096 tokens.
      wide: `${toy}\nPARAMETER num_ctx 32768\n`,
      plain: 'FROM ./toy.gguf\nTEMPLATE """{{ .Prompt }}<|after|>"""\n',
    };
    for (const [name, modelfile] of Object.entries(modelfiles)) {
      writeFileSync(join(this.folder, "Modelfile"), modelfile);
      const { status, stderr } = spawnSync("ollama", ["create", name], { cwd: this.folder, env: this.env });
      if (status !== 0) throw new Error(`ollama create ${name} failed: ${String(stderr)}`);
    }
  }

  async startLlamaCpp(window: number) {
    const port = await freePort();
    const args = ["-m", "toy.gguf", "--host", "127.0.0.1", "--port", `${port}`, "-c", `${window}`, "--jinja"];
    await this.start("llama-server", args, port, "/health");
  }

  async stop() {
    await this.end();
    rmSync(this.folder, { recursive: true, force: true });
  }

  private async start(program: string, args: string[], port: number, health: string) {
    copyFileSync(join(import.meta.dirname, "toy.gguf"), join(this.folder, "toy.gguf"));
    const child = spawn(program, args, { cwd: this.folder, env: this.env, stdio: ["ignore", "ignore", "pipe"] });
    await once(child, "spawn").catch(() => {
      throw new Error(`${program} was not found. ${HOW_TO_INSTALL}`);
    });
    let log = "";
    child.stderr.on("data", (text) => (log += text));
    const exited = once(child, "exit");
    this.end = () => (child.kill(), exited);
    this.url = `http://127.0.0.1:${port}`;
    await until(
      async () => {
        if (child.exitCode !== null) throw new Error(`${program} ended:\n${log}`);
        return (await fetch(this.url + health).catch(() => undefined))?.ok;
      },
      () => `${program} to start:\n${log}`,
    );
  }
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}
