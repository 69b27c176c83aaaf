import type { Reservation } from '@aws-sdk/client-ec2';
import type { Finding } from '../../contracts/finding.js';
import { SetupError } from '../setup.js';

/** An id that is forgotten only makes its death wait for an operator. */
const MOST_IDS = 200_000;

interface Place {
  account?: string;
  region?: string;
}

/**
 * Whose instances the replies are about. Credentials come from the environment, and can change under a running
 * process. Those of another account work as well as the right ones, and know none of the machines.
 */
export class Account {
  readonly #isStated: boolean;
  readonly #seenIds = new Set<string | undefined>();
  /** As configured, or else as the first reply showed. */
  #id: string | undefined;

  constructor({ account, region }: Place) {
    this.#id = account;
    this.#isStated = account !== undefined && region !== undefined;
  }

  /** Notes a reply's instances, and throws if they are another account's. */
  admit({ OwnerId, Instances = [] }: Reservation): void {
    if (!OwnerId) throw new Error("EC2's reply does not say whose instances it holds");
    this.#id ??= OwnerId;
    if (OwnerId !== this.#id) {
      throw new SetupError(
        `the AWS credentials are those of account ${OwnerId}, not ${this.#id}`,
        'correct the credentials, `profile` or `account`',
      );
    }
    for (const { InstanceId } of Instances) this.#seenIds.add(InstanceId);
    for (const oldest of this.#seenIds) {
      if (this.#seenIds.size <= MOST_IDS) break;
      this.#seenIds.delete(oldest);
    }
  }

  /** Whether the instance, if it exists, is here: the config says so, or it has been seen here. */
  wouldHave(instanceId: string): boolean {
    return this.#isStated || this.#seenIds.has(instanceId);
  }

  review(): Finding[] {
    if (this.#isStated || this.#id === undefined) return [];
    return [
      {
        level: 'warning',
        message: 'without `account` and `region`, it cannot confirm a death that EC2 has forgotten',
        fix: `set \`region\`, and \`account: "${this.#id}"\` if that is the right one`,
      },
    ];
  }
}
