import { messageOf } from '../../../shared/model/errors.ts';
import { roleToPrefix } from './permissions.ts';
import { parseTopicName } from './topic-name.ts';

/** Marks every reader's subscription, so that they can be left out of stats. */
export const READER_PREFIX = 'weir-reader-';

export function isReaderName(subscription: string): boolean {
  return subscription.startsWith(READER_PREFIX) || subscription.includes(`-${READER_PREFIX}`);
}

/**
 * Under `subscriptionAuthMode=Prefix` a subscription's name must begin with the role. Only the broker knows which role a
 * token or certificate stands for, and it says so when it refuses a name.
 */
export class ReaderNames {
  readonly #roles = new Map<string, string>();

  /** The role that the topic's namespace has asked for in a reader's name, if it has so far. */
  roleOn(topic: string): string | undefined {
    return this.#roles.get(parseTopicName(topic).namespace);
  }

  /** Calls `subscribe` with the name, and once more if the broker wants another prefix. */
  async subscribeAs<T>(topic: string, name: string, subscribe: (name: string) => Promise<T>): Promise<T> {
    const known = this.roleOn(topic);
    try {
      return await subscribe(known === undefined ? name : `${known}-${name}`);
    } catch (error) {
      const role = roleToPrefix(messageOf(error));
      if (role === undefined || role === known) throw error;
      this.#roles.set(parseTopicName(topic).namespace, role);
      return subscribe(`${role}-${name}`);
    }
  }
}
