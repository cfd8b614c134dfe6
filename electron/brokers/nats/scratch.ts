import { WeirError } from '../../../shared/model/errors.ts';
import type { ScratchTopics } from '../probing.ts';
import type { Client } from './client/client.ts';
import { isName } from './wire/subjects.ts';

/** Some accounts refuse a stream without a limit. */
const MAX_BYTES = 2 ** 20;

/** Its one subject is its own name, so it takes nothing that was meant for anyone else. */
export function natsScratchTopics(client: Client): ScratchTopics {
  return {
    async prepare({ name }, signal) {
      if (!isName(name)) {
        throw new WeirError('INVALID_INPUT', "A stream's name has no white space, dot, slash or wildcard.");
      }
      await client.connection(signal);
      return { name, kind: 'stream', parts: 1 };
    },
    async create({ name }, signal) {
      const config = { name, subjects: [name], storage: 'file', max_bytes: MAX_BYTES, allow_direct: true };
      await client.call(`STREAM.CREATE.${name}`, config, signal);
    },
    async remove(name, signal) {
      await client.call(`STREAM.DELETE.${name}`, null, signal);
    },
  };
}
