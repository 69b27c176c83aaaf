import type { Reservation } from '@aws-sdk/client-ec2';
import type { Finding } from '../../contracts/finding.js';
import { SeenIds } from '../inventory/seen.js';
import { SetupError } from '../setup.js';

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
  readonly #seenIds = new SeenIds();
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
    this.#seenIds.add(Instances.map(({ InstanceId }) => InstanceId));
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
