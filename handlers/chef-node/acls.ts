import type { Change, Note, Plan } from '../../src/contracts/handler.js';
import {
  type Acl,
  type AclMember,
  differences,
  formerAcl,
  grantCommand,
  type NodeAcls,
  withOwnClient,
  without,
} from '../../src/systems/chef/acls.js';
import { restoration } from '../plans.js';

export interface AclChange extends Change {
  acl: { node: string; present: Acl; wanted: Acl };
}

/** A node that is there, and that was removed or has lost its client. */
interface RestoredNode {
  name: string;
  /** Undefined if the journal has none. */
  old: Acl | undefined;
  /** The restore created it. In any other node's ACL, only the restored client's rights are put back. */
  isCreated: boolean;
}

/** Puts nodes' ACLs back. A deleted client leaves every ACL, and a new node has only its container's and its creator's. */
export class AclRestorer {
  /** Only a write shows that a member is gone, so that goes from `apply` to the next `plan` in memory. */
  private readonly unknown = new Map<string, AclMember[]>();

  constructor(private readonly acls: NodeAcls) {}

  async plan({ name, old, isCreated }: RestoredNode): Promise<Plan<AclChange>> {
    if (!this.acls.areKept) return { changes: [] };
    const unknown = this.unknown.get(name) ?? [];
    this.unknown.delete(name);
    const note = (why: string): Note => ({
      key: `ACL ${name}`,
      summary: `the ACL of the node ${name}: ${why}`,
    });

    const present = await this.acls.read(name);
    if (!present) {
      const why = `sexton lacks \`grant\` on it; if its machine cannot save the node, run ${grantCommand(name)}`;
      return { changes: [], left: [note(why)] };
    }

    const whole = isCreated ? formerAcl(name, present, old) : withOwnClient(present, name, old);
    const wanted = without(whole, unknown);
    const gone = unknown.map((member) => `${member.kind}/${member.name}`).join(', ');
    const left = [
      ...(gone ? [note(`Chef no longer has ${gone}`)] : []),
      ...(isCreated && !old ? [note('the journal has none, so it is that of a first run')] : []),
    ];
    if (differences(present, wanted).length === 0) return { changes: [], left };

    const summary =
      isCreated && old
        ? `put back the ACL of the node ${name}`
        : `give the client ${name} its rights on the node ${name}`;
    const change = { ...restoration({ key: `ACL ${name}`, summary }), acl: { node: name, present, wanted } };
    return { changes: [change], left };
  }

  async apply({ acl: { node, present, wanted } }: AclChange): Promise<void> {
    const unknown = await this.acls.write(node, present, wanted);
    if (unknown.length > 0) this.unknown.set(node, unknown);
  }
}
