// Behind a frame, Protobuf data begins by naming which message of the schema's file it is. Each registry has its own way.

import protobuf from 'protobufjs';
import descriptor from 'protobufjs/ext/descriptor.js';
import { WeirError } from '../../../shared/model/errors.ts';
import type { FrameType } from '../../../shared/model/schema.ts';
import { undecodable } from './decoded.ts';
import type { Decoder } from './decoded.ts';
import { mapEntryTypesOf, messageTypesByIndex } from './protobuf-schema.ts';
import type { ProtobufSpec } from './protobuf-schema.ts';
import { protobufDecoder } from './protobuf.ts';

/** The full name of each message of one file, by its place there, such as `1,0`. */
type FileMessages = Map<string, string>;

/** The tag of the one field in Apicurio's `Ref` message, which holds a name. */
const REF_NAME_TAG = 0x0a;

/** The entry type that the compiler makes for a map field takes a place too. */
export function describedMessages(
  types: descriptor.IDescriptorProto[],
  scope: string,
  place: number[],
): [string, string][] {
  return types.flatMap(({ name = '', nestedType = [] }, index): [string, string][] => [
    [[...place, index].join(), scope + name],
    ...describedMessages(nestedType, `${scope}${name}.`, [...place, index]),
  ]);
}

/** Of the file that defines the chosen message. */
function messagesOfFile(frame: FrameType, { messageType, descriptorSet, sources = {} }: ProtobufSpec): FileMessages {
  let files: FileMessages[];
  if (descriptorSet === undefined) {
    files = Object.entries(sources).map(([path, source]) => {
      // Glue numbers the sorted names of a compiled file, and has no use for their places.
      const entries = frame === 'glue' ? mapEntryTypesOf(path, source) : [];
      return new Map([...messageTypesByIndex(path, source), ...entries.map((name) => [name, name] as const)]);
    });
  } else {
    const set = descriptor.FileDescriptorSet.decode(Buffer.from(descriptorSet, 'base64'));
    files = (set as unknown as descriptor.IFileDescriptorSet).file.map(
      (file) => new Map(describedMessages(file.messageType ?? [], file.package ? `${file.package}.` : '', [])),
    );
  }
  const own = files.find((messages) => [...messages.values()].includes(messageType.replace(/^\./, '')));
  if (own) return own;
  throw new WeirError('INVALID_INPUT', `The Protobuf schema has no message "${messageType}".`);
}

/** The bytes that name each message. A message's first entry is the one that serialisers write. */
function prefixesOf(frame: FrameType, messages: FileMessages): [prefix: Uint8Array, messageType: string][] {
  if (frame === 'glue') {
    return [...messages.values()].sort().map((name, index) => [protobuf.Writer.create().uint32(index).finish(), name]);
  }
  return [...messages].flatMap(([place, name]): [Uint8Array, string][] => {
    const writer = protobuf.Writer.create();
    if (frame === 'apicurio') {
      return [[writer.fork().uint32(REF_NAME_TAG).string(name.split('.').at(-1)!).ldelim().finish(), name]];
    }
    const indexes = place.split(',').map(Number);
    for (const number of [indexes.length, ...indexes]) writer.sint32(number);
    const short: [Uint8Array, string][] = place === '0' ? [[Buffer.of(0), name]] : [];
    return [...short, [writer.finish(), name]];
  });
}

export interface MessageNaming {
  /** The message type that the data names, and how many bytes that takes. */
  read: (bytes: Buffer) => [messageType: string, prefixBytes: number];
  /** The bytes that name the chosen message. */
  prefix: Uint8Array;
}

function startsWith(bytes: Buffer, prefix: Uint8Array): boolean {
  for (let at = 0; at < prefix.length; at++) if (bytes[at] !== prefix[at]) return false;
  return true;
}

export function messageNaming(frame: FrameType, spec: ProtobufSpec): MessageNaming {
  const chosen = spec.messageType.replace(/^\./, '');
  // The chosen message goes first, since Apicurio's short names can be ambiguous.
  const prefixes = prefixesOf(frame, messagesOfFile(frame, spec)).sort(
    ([, one], [, other]) => Number(other === chosen) - Number(one === chosen),
  );
  return {
    prefix: prefixes[0]![0],
    read(bytes) {
      for (const [prefix, messageType] of prefixes) if (startsWith(bytes, prefix)) return [messageType, prefix.length];
      throw undecodable('Protobuf', 'it names no message of the schema file');
    },
  };
}

export function framedProtobufDecoder(frame: FrameType, spec: ProtobufSpec): Decoder {
  const decoders = new Map([[spec.messageType, protobufDecoder(spec)]]);
  const naming = messageNaming(frame, spec);
  return {
    decode(bytes, key, wanted) {
      const [messageType, prefixBytes] = naming.read(bytes);
      if (!decoders.has(messageType)) decoders.set(messageType, protobufDecoder({ ...spec, messageType }));
      return decoders.get(messageType)!.decode(bytes.subarray(prefixBytes), key, wanted);
    },
  };
}
