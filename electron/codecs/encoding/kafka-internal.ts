import { WeirError } from '../../../shared/model/errors.ts';
import { internalTopicOf } from '../../../shared/model/schema.ts';
import type { InternalLog } from '../../../shared/model/schema.ts';
import { isRecord } from '../decoding/decoded.ts';
import type { Decoded } from '../decoding/decoded.ts';
import { INTERNAL_RECORDS } from '../decoding/kafka-internal-records.ts';
import type { InternalSpec } from '../decoding/kafka-internal.ts';
import { Misfit, misfit, signedBytes, toInteger, toText, within } from './scalars.ts';

function encodeField(type: 'string' | 'int32', value: Decoded | undefined): Buffer {
  if (value === undefined) throw new Misfit('is missing');
  if (type === 'int32') return signedBytes(toInteger(value, 32), 4);
  const text = Buffer.from(toText(value));
  return Buffer.concat([signedBytes(BigInt(text.length), 2), text]);
}

function encodeKey(log: InternalLog, key: Decoded): Buffer {
  const records = Object.entries(INTERNAL_RECORDS[log]);
  const found = isRecord(key) && records.find(([, { name }]) => name === key.type);
  if (!found) throw misfit(`an object whose "type" names a record of ${internalTopicOf(log)}`, key);
  const [number, { name, key: fields }] = found;
  const stray = Object.keys(key).find((field) => field !== 'type' && !Object.hasOwn(fields, field));
  if (stray !== undefined) throw new Misfit(`has ${stray}, which is no field of a ${name} key`);
  const encoded = Object.entries(fields).map(([field, type]) => within(field, () => encodeField(type, key[field])));
  return Buffer.concat([signedBytes(BigInt(number), 2), ...encoded]);
}

/** Keys have an inverse, so that one can be looked up. */
export function internalEncoder({ log, side }: InternalSpec): (value: Decoded) => Buffer {
  if (side === 'key') return (key) => encodeKey(log, key);
  return () => {
    throw new WeirError('UNSUPPORTED', `Weir does not write values in the format of ${internalTopicOf(log)}.`, {
      hint: "Only Kafka's coordinators write them. To copy one elsewhere, give it as bytes.",
    });
  };
}
