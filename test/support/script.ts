/** What a loopback model server is to answer, and what it was asked. */
export class Script<Step, Received extends { from: "agent" | "compactor" }> {
  /** The agent's requests get `steps`, and then `otherwise`. */
  steps: (Step | string)[] = [];
  otherwise: Step | string = "ok";
  /** Those that passed every rule, as they arrived. */
  readonly requests: Received[] = [];

  will(...steps: Step[]) {
    this.steps.push(...steps);
    return this;
  }

  get agentRequests() {
    return this.requests.filter(({ from }) => from === "agent");
  }

  get compactorRequests() {
    return this.requests.filter(({ from }) => from === "compactor");
  }

  /** The agent's latest request. */
  get last() {
    return this.agentRequests.at(-1)!;
  }
}
