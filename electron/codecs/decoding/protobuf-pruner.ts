// Copies the fields that a projection wants out of a Protobuf message, and checks the others without building them.
// The library then decodes the copy, so defaults, oneofs and merging stay its own.

import protobuf from 'protobufjs';
import type { Projection } from './projection.ts';
import { isUtf8Within } from './text.ts';

const WIRE = { varint: 0, fixed64: 1, sized: 2, fixed32: 5 } as const;
const MAX_DEPTH = 32;
const MAX_VARINT_BYTES = 10;
/** Fields with larger numbers are rare, and would make the table sparse. */
const MAX_FIELD_NUMBER = 4095;
/** The size of a pruned message is written before it is known, as a varint padded to this many bytes. */
const SIZE_BYTES = 3;
const MAX_PRUNED_BYTES = 64 * 1024;

interface FieldPlan {
  wireType: number;
  isText: boolean;
  /** For a repeated number, which may also come packed. */
  isPackable: boolean;
  isKept: boolean;
  /** For a message. With `isKept`, its fields are pruned in turn. */
  inner: MessagePlan | undefined;
}

/** By field number. Undefined where only the library can judge the data. */
type MessagePlan = (FieldPlan | undefined)[];

function wireTypeOf(type: string, resolved: protobuf.Field['resolvedType']): number {
  if (resolved instanceof protobuf.Enum) return WIRE.varint;
  return (protobuf.types.basic as Record<string, number | undefined>)[type] ?? WIRE.sized;
}

function plainField(type: string, resolved: protobuf.Field['resolvedType'], checked: CheckingPlans): FieldPlan {
  const inner = resolved instanceof protobuf.Type ? checkingPlan(resolved, checked) : undefined;
  return { wireType: wireTypeOf(type, resolved), isText: type === 'string', isPackable: false, isKept: false, inner };
}

type CheckingPlans = Map<protobuf.Type, MessagePlan>;

/** A plan that keeps nothing. It leaves out messages with required fields, whose absence it could not notice. */
function checkingPlan(type: protobuf.Type, checked: CheckingPlans): MessagePlan {
  const known = checked.get(type);
  if (known) return known;
  const plan: MessagePlan = [];
  checked.set(type, plan);
  for (const field of type.fieldsArray) {
    const { resolvedType: inner } = field;
    const hasRequired = inner instanceof protobuf.Type && inner.fieldsArray.some(({ required }) => required);
    if (field.id > MAX_FIELD_NUMBER || field.delimited || hasRequired) continue;
    const own = plainField(field.type, field.resolvedType, checked);
    if (field instanceof protobuf.MapField) {
      const entry = [undefined, plainField(field.keyType, null, checked), own];
      plan[field.id] = { ...own, wireType: WIRE.sized, isText: false, inner: entry };
    } else {
      plan[field.id] = { ...own, isPackable: field.repeated && own.wireType !== WIRE.sized };
    }
  }
  return plan;
}

/** Types that show as something other than their fields are kept whole. */
function hasOwnFields({ fullName }: protobuf.Type): boolean {
  return !fullName.startsWith('.google.protobuf.') && !fullName.startsWith('.confluent.');
}

function keepingPlan(type: protobuf.Type, wanted: Projection, checked: CheckingPlans): MessagePlan {
  const plan = [...checkingPlan(type, checked)];
  for (const field of type.fieldsArray) {
    const own = plan[field.id];
    // A later member of a oneof replaces an earlier one.
    const isRival = field.partOf?.oneof.some((name) => wanted.has(name));
    if (!own || !(wanted.has(field.name) || isRival || field.required)) continue;
    const within = field.repeated || field.map ? null : wanted.get(field.name);
    const inner = within && field.resolvedType instanceof protobuf.Type ? field.resolvedType : undefined;
    const isPruned = within && inner && hasOwnFields(inner);
    plan[field.id] = { ...own, isKept: true, inner: isPruned ? keepingPlan(inner, within, checked) : undefined };
  }
  return plan;
}

class Pruner {
  /** A kept message grows by at most its padded size, for every two bytes. */
  readonly #output = Buffer.allocUnsafeSlow(2 * MAX_PRUNED_BYTES);
  #input: Buffer = this.#output;
  #at = 0;
  #written = 0;

  prune(plan: MessagePlan, input: Buffer): Buffer | undefined {
    if (input.length > MAX_PRUNED_BYTES) return undefined;
    this.#input = input;
    this.#at = this.#written = 0;
    return this.#message(plan, input.length, 0) ? this.#output.subarray(0, this.#written) : undefined;
  }

  /** A tag or a size. Negative if it is malformed or beyond what a message here can have. */
  #smallVarint(end: number): number {
    for (let value = 0, shift = 0; this.#at < end && shift < 28; shift += 7) {
      const byte = this.#input[this.#at++]!;
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    return -1;
  }

  #skipNumber(wireType: number, end: number): boolean {
    if (wireType !== WIRE.varint) return (this.#at += wireType === WIRE.fixed64 ? 8 : 4) <= end;
    const last = Math.min(end, this.#at + MAX_VARINT_BYTES);
    while (this.#at < last) if (this.#input[this.#at++]! < 0x80) return true;
    return false;
  }

  #copy(start: number, end: number): void {
    const input = this.#input;
    const output = this.#output;
    let written = this.#written;
    for (let at = start; at < end; at++) output[written++] = input[at]!;
    this.#written = written;
  }

  #keepPruned(inner: MessagePlan, end: number, depth: number): boolean {
    const start = (this.#written += SIZE_BYTES);
    if (!this.#message(inner, end, depth)) return false;
    const size = this.#written - start;
    this.#output[start - 3] = size | 0x80;
    this.#output[start - 2] = (size >> 7) | 0x80;
    this.#output[start - 1] = size >> 14;
    return true;
  }

  #checkContent({ inner, isText, wireType }: FieldPlan, end: number, depth: number): boolean {
    if (inner) return this.#message(inner, end, depth);
    if (isText) return isUtf8Within(this.#input, this.#at, end);
    while (wireType !== WIRE.sized && this.#at < end) if (!this.#skipNumber(wireType, end)) return false;
    return true;
  }

  #message(plan: MessagePlan, end: number, depth: number): boolean {
    if (depth > MAX_DEPTH) return false;
    while (this.#at < end) {
      const start = this.#at;
      const tag = this.#smallVarint(end);
      const field = tag < 0 ? undefined : plan[tag >> 3];
      const wireType = tag & 7;
      if (!field || (wireType !== field.wireType && !(field.isPackable && wireType === WIRE.sized))) return false;
      if (wireType !== WIRE.sized) {
        if (!this.#skipNumber(wireType, end)) return false;
      } else {
        const tagEnd = this.#at;
        const size = this.#smallVarint(end);
        const contentEnd = this.#at + size;
        if (size < 0 || contentEnd > end) return false;
        if (field.isKept && field.inner) {
          this.#copy(start, tagEnd);
          if (!this.#keepPruned(field.inner, contentEnd, depth + 1)) return false;
          continue;
        }
        if (!field.isKept && !this.#checkContent(field, contentEnd, depth + 1)) return false;
        this.#at = contentEnd;
      }
      if (field.isKept) this.#copy(start, this.#at);
    }
    return true;
  }
}

const pruner = new Pruner();

/** What it gives lasts until the next call. A message that has anything unusual is given back whole. */
export function prunerFor(type: protobuf.Type, wanted: Projection): (bytes: Buffer) => Buffer {
  if (!hasOwnFields(type)) return (bytes) => bytes;
  const plan = keepingPlan(type, wanted, new Map());
  return (bytes) => pruner.prune(plan, bytes) ?? bytes;
}
