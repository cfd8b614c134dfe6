import type { z } from 'zod';
import type { Plan } from '../model/change.ts';
import type { operations } from './operations.ts';

type OperationTable = typeof operations;
type NamesOf<Kind> = {
  [Name in keyof OperationTable]: OperationTable[Name]['kind'] extends Kind ? Name : never;
}[keyof OperationTable];

export type OperationName = keyof OperationTable;
export type CallName = NamesOf<'call'>;
export type StreamName = NamesOf<'stream'>;

/** What a caller passes. */
export type InputOf<Name extends OperationName> = z.input<OperationTable[Name]['input']>;
/** What a handler gets, once defaults are filled in. */
export type ParsedInputOf<Name extends OperationName> = z.output<OperationTable[Name]['input']>;
export type ResultOf<Name extends OperationName> = Required<OperationTable[Name]>['result'];

/** The operations that give a plan for the write gate. */
export type WriteName = { [Name in CallName]: ResultOf<Name> extends Plan ? Name : never }[CallName];

/**
 * The engine as its callers see it, in process or over IPC. Failures are thrown as WeirError.
 * An aborted call rejects with CANCELLED; an aborted stream just ends. A stream makes its next item only when asked.
 */
export interface Api<Signal> {
  call<Name extends CallName>(name: Name, input: InputOf<Name>, signal?: Signal): Promise<ResultOf<Name>>;
  stream<Name extends StreamName>(name: Name, input: InputOf<Name>, signal?: Signal): AsyncIterable<ResultOf<Name>>;
}
