import { createRequire } from 'node:module';
import protobuf from 'protobufjs';
import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import type { ValueCodec } from './types.ts';

interface DescriptorSet {
  file: { name: string; package?: string; syntax?: string }[];
}

/** On first use, because most scripts never need it. Loading it also adds the descriptor methods to `Root`. */
function descriptorSetType(): protobuf.Type {
  type Descriptors = { FileDescriptorSet: protobuf.Type };
  return (createRequire(import.meta.url)('protobufjs/ext/descriptor.js') as Descriptors).FileDescriptorSet;
}

function codecOf<T extends object>(type: protobuf.Type, data: string, edition: string | undefined): ValueCodec<T> {
  return {
    info: { type: 'ProtobufNative', data },
    encode: (value) => type.encode(type.fromObject(value)).finish(),
    decode: (bytes) =>
      type.toObject(type.decode(bytes), { longs: BigInt, enums: String, defaults: edition === 'proto3' }) as T,
  };
}

function invalid(error: unknown): WeirError {
  return new WeirError('INVALID_INPUT', `The Protobuf schema is not valid: ${messageOf(error)}`, { cause: error });
}

/** Pulsar stores a Protobuf schema as its compiled descriptors. */
function describe(type: protobuf.Type, packageName: string, edition: string): string {
  const FileDescriptorSet = descriptorSetType();
  const set = (type.root as unknown as { toDescriptor(edition: string): DescriptorSet }).toDescriptor(edition);
  return JSON.stringify({
    fileDescriptorSet: Buffer.from(FileDescriptorSet.encode(set).finish()).toString('base64'),
    rootMessageTypeName: type.fullName.slice(1),
    rootFileDescriptorName: set.file.find((file) => (file.package ?? '') === packageName)?.name,
  });
}

export function protobufCodec<T extends object>(source: string, messageType: string): ValueCodec<T> {
  try {
    const parsed = protobuf.parse(source, { keepCase: true });
    parsed.root.resolveAll();
    const type = parsed.root.lookupType(messageType);
    const edition = /\bsyntax\s*=\s*["']proto3/.test(source) ? 'proto3' : 'proto2';
    return codecOf(type, describe(type, parsed.package ?? '', edition), edition);
  } catch (error) {
    throw invalid(error);
  }
}

/** The inverse of `describe`. */
export function storedProtobufCodec<T extends object>(data: string): ValueCodec<T> {
  try {
    const { fileDescriptorSet, rootMessageTypeName, rootFileDescriptorName } = JSON.parse(data) as Record<
      string,
      string
    >;
    const set = descriptorSetType().decode(Buffer.from(fileDescriptorSet!, 'base64')) as unknown as DescriptorSet;
    type Loader = { fromDescriptor(set: DescriptorSet, options: object): protobuf.Root };
    const root = (protobuf.Root as unknown as Loader).fromDescriptor(set, { keepCase: true });
    const edition = set.file.find(({ name }) => name === rootFileDescriptorName)?.syntax;
    return codecOf(root.lookupType(rootMessageTypeName!), data, edition);
  } catch (error) {
    throw invalid(error);
  }
}
