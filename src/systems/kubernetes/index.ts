import Type, { type Static } from 'typebox';
import type { Finding } from '../../contracts/finding.js';
import type { PartContext } from '../../contracts/part-context.js';
import type { System, SystemType } from '../../contracts/system.js';
import { formatEndpoint } from '../../model/addresses.js';
import { valueAt } from '../../model/json.js';
import { parseDuration } from '../../model/time.js';
import { Path, Period, Secret, Section } from '../../toolkit/settings.js';
import { assertClientCertificate, BaseUrl, type HttpFixes, httpFinding } from '../http.js';
import { type ApiSettings, KubernetesApi, kubernetesError } from './api.js';
import { Collection } from './collection.js';
import { isLease, isNode, type Node, type NodeLease } from './objects.js';

const DEFAULT_TIMEOUT = '30s';

/** Where a pod has the files of its service account. */
const POD_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

const NODES = { resource: 'nodes' };
const LEASES = { resource: 'leases', group: 'coordination.k8s.io', namespace: 'kube-node-lease' };

const RIGHTS = [
  { on: NODES, verb: 'get', purpose: 'to find Nodes', level: 'error' },
  { on: NODES, verb: 'delete', purpose: 'to delete them', level: 'error' },
  { on: LEASES, verb: 'get', purpose: 'to see whether a kubelet runs', level: 'error' },
  { on: NODES, verb: 'list', purpose: 'to sweep', level: 'warning' },
  { on: LEASES, verb: 'list', purpose: 'to be quick in a burst', level: 'warning' },
  { on: NODES, verb: 'create', purpose: 'to restore', level: 'warning' },
] as const;

const FIXES: HttpFixes = {
  badReply: "check that `url` is the cluster's API server, as in a kubeconfig",
  untrusted: "set `ca` to the cluster's certificate authority",
  unreachable: 'check that `url` has the host and port of the API server',
};

const schema = Section({
  url: Type.Optional(
    BaseUrl({
      description: "The API server. Without it, sexton uses its own pod's cluster and service account.",
    }),
  ),
  ca: Type.Optional(Path({ description: "A PEM file of the cluster's certificate authority." })),
  token: Type.Optional(Secret({ description: "A service account's token." })),
  tokenFile: Type.Optional(
    Path({ description: 'In place of `token`: a file that is read for each request.' }),
  ),
  cert: Type.Optional(Path({ description: 'In place of a token: a PEM file of a client certificate.' })),
  key: Type.Optional(Path({ description: "A PEM file of that certificate's key." })),
  timeout: Type.Optional(Period({ default: DEFAULT_TIMEOUT, description: 'How long one request may take.' })),
});

type KubernetesSettings = Static<typeof schema>;

export class Kubernetes implements System {
  readonly nodes: Collection<Node>;
  readonly leases: Collection<NodeLease>;
  private readonly api: KubernetesApi;

  constructor(
    private readonly settings: KubernetesSettings,
    { fence }: PartContext,
  ) {
    const timeout = parseDuration(settings.timeout ?? DEFAULT_TIMEOUT);
    this.api = new KubernetesApi({ ...connectionOf(settings), timeout, fence });
    this.nodes = new Collection(this.api, '/api/v1', 'nodes', isNode);
    this.leases = new Collection(
      this.api,
      `/apis/${LEASES.group}/v1/namespaces/${LEASES.namespace}`,
      'leases',
      isLease,
    );
  }

  async check(): Promise<Finding[]> {
    try {
      await assertClientCertificate(this.settings);
      const granted = await Promise.all(RIGHTS.map(({ on, verb }) => this.may({ ...on, verb })));
      const lacking = RIGHTS.filter((_, place) => !granted[place]).map(({ on, verb, purpose, level }) => ({
        level,
        message: `the account may not ${verb} ${on.resource}, which it needs ${purpose}`,
        fix: 'give it the rights in deploy/kubernetes/rbac.yaml',
      }));
      if (lacking.length > 0) return lacking;
      return [
        {
          level: 'ok',
          message: `${this.api.url} lets the account read Nodes and Leases, and delete and create Nodes`,
        },
      ];
    } catch (error) {
      return [httpFinding(error, FIXES)];
    }
  }

  close(): Promise<void> {
    return this.api.close();
  }

  private async may(resourceAttributes: object): Promise<boolean> {
    const path = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
    const reply = await this.api.send('POST', path, { spec: { resourceAttributes } });
    const isAllowed = valueAt(reply.body, ['status', 'allowed']);
    if (typeof isAllowed !== 'boolean') throw kubernetesError(reply, 'a question about its rights');
    return isAllowed;
  }
}

/** A pod's own token goes to its own cluster only, and never to a `url`. */
function connectionOf(settings: KubernetesSettings): Omit<ApiSettings, 'timeout'> {
  const { url, ca, token, tokenFile, cert, key } = settings;
  if (url !== undefined) return { url, ca, token, tokenFile, cert, key };

  const { KUBERNETES_SERVICE_HOST: host = 'kubernetes.default.svc', KUBERNETES_SERVICE_PORT: port = 443 } =
    process.env;
  const hasAccount = (token ?? tokenFile ?? cert) !== undefined;
  return {
    url: `https://${formatEndpoint({ host, port: Number(port) })}`,
    ca: ca ?? `${POD_ACCOUNT}/ca.crt`,
    ...(hasAccount ? { token, tokenFile, cert, key } : { tokenFile: `${POD_ACCOUNT}/token` }),
  };
}

export const kubernetes: SystemType<typeof schema> = {
  type: 'kubernetes',
  description: 'One [Kubernetes](../systems/kubernetes.md) cluster.',
  schema,
  holdsKeys: false,
  checkKeyFile: assertClientCertificate,
  create: (settings, partContext) => new Kubernetes(settings, partContext),
};
