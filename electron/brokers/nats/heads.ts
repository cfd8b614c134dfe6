import { WeirError } from '../../../shared/model/errors.ts';
import { strictUtf8 } from '../../codecs/decoding/text.ts';
import type { PartLog } from '../adapter.ts';
import type { Heads } from '../positions.ts';
import type { Subjects } from '../subjects.ts';
import { ALL } from './client/stream.ts';
import { describeDuration } from './facts.ts';
import { HeadsLog } from './heads-log.ts';
import { originCaveats, upstreamsOf } from './origins.ts';
import { StreamLog } from './stream-log.ts';
import type { StreamSource } from './stream-log.ts';
import { subjectObjection } from './wire/subjects.ts';

/** No stored subject has this form, so it stands for a key that cannot be one. */
const NO_SUBJECT = '$WEIR.NO.SUCH.SUBJECT';

function subjectOf({ keyPrefix }: StreamSource, key: Buffer): string {
  const subject = keyPrefix + (strictUtf8(key) ?? '');
  return subjectObjection(subject) === undefined ? subject : NO_SUBJECT;
}

export function natsSubjects(source: StreamSource): Subjects {
  const { keyPrefix } = source;
  return {
    areKeys: keyPrefix === '',
    matching(part, filter): PartLog {
      const whole = filter.startsWith(keyPrefix) ? filter : keyPrefix + filter;
      const objection = subjectObjection(whole, { wildcards: true });
      if (objection === undefined) return new StreamLog(source, part, whole);
      throw new WeirError('INVALID_INPUT', objection, {
        hint: 'Tokens are separated by dots. * stands for one token, and > for all that follow.',
      });
    },
    ofKey: (part, key) => new StreamLog(source, part, subjectOf(source, key)),
  };
}

export function natsHeads(source: StreamSource): Heads {
  return {
    log: (part, key) => new HeadsLog(source, part, key ? subjectOf(source, key) : ALL),
    index: { knowsPast: true, history: (part, key) => new StreamLog(source, part, key ? subjectOf(source, key) : ALL) },
    async caveats(_, signal) {
      const info = await source.stream.info(signal);
      const { config } = info;
      return [
        ...originCaveats(await upstreamsOf(source.stream, info, signal)),
        config.retention !== 'limits' &&
          'Consuming removes messages from this stream, so these are the last that are left, not the last written.',
        config.max_age > 0 && `A key is gone once it has not been written for ${describeDuration(config.max_age)}.`,
        config.discard === 'old' &&
          (config.max_msgs > 0 || config.max_bytes > 0) &&
          'At its size limit the stream drops its oldest messages, and with them any key that was not written since.',
      ].filter((caveat) => caveat !== false);
    },
  };
}
