import { PermanentError } from '../../contracts/faults.js';
import type { Finding } from '../../contracts/finding.js';
import { UnreachableError } from '../http.js';
import { errorFinding, SetupError } from '../setup.js';
import type { Consul } from './index.js';
import type { Right } from './rights.js';

export async function checkCluster(consul: Consul): Promise<Finding[]> {
  try {
    const [nodes, members] = await Promise.all([consul.catalog.nodes(), consul.members()]);
    const message = `${consul.api.url} lets the token read every node (nodes: ${nodes.length}, members: ${members.size})`;
    return [{ level: 'ok', message }];
  } catch (error) {
    return [findingOf(error)];
  }
}

/** For a handler's own check. `purpose` ends a sentence, as in "to remove nodes". */
export async function checkRight(
  consul: Consul,
  right: Right,
  purpose: string,
  level: 'warning' | 'error' = 'error',
): Promise<Finding> {
  try {
    await consul.rights.demand(right);
    return { level: 'ok', message: `has ${right.resource}:${right.access}, ${purpose}` };
  } catch (error) {
    if (!(error instanceof SetupError)) return findingOf(error);
    return { level, message: `${error.problem}, which it needs ${purpose}`, fix: error.fix };
  }
}

function findingOf(error: unknown): Finding {
  return errorFinding(error, fixFor(error));
}

function fixFor(error: unknown): string {
  if (error instanceof PermanentError) return 'set `ca` to a PEM file that sexton may read';
  if (!(error instanceof UnreachableError))
    return 'check that `url` is the HTTP API of Consul 1.7 or later, without /v1, and that the cluster has a leader';
  return error.untrusted
    ? "set `ca` to the authority behind the agent's certificate"
    : 'check that the agent runs, and that `url` has its scheme, host and port';
}
