import type { Permission } from '../../../../shared/model/access.ts';
import type { Plan } from '../../../../shared/model/change.ts';
import type { StoreThread } from '../store-thread.ts';

/** A connection or topic on which a plan needs permissions. Null stands for all of them. */
export interface StoredAccess {
  connection: string | null;
  topic?: string | null;
  /** Where the plan only looks at it. */
  needs?: Permission;
}

/** A plan as the store has it. It holds no message value and no secret. */
export interface PlanRecord extends Omit<Plan, 'detail' | 'refusal' | 'preconditions'> {
  /** The principal that made it, who alone can apply it. */
  owner: string;
  /** See `Change.auditInput`. */
  input: Record<string, unknown>;
  access: StoredAccess[];
  /** It is stale once a new topic has one of these names. */
  topics: { connection: string; name: string; instance: string | null }[];
}

/** The plans that have been made, and not yet applied or discarded. */
export class PlanTable {
  readonly #thread: StoreThread;

  constructor(thread: StoreThread) {
    this.#thread = thread;
  }

  async add(plan: PlanRecord, expires: number): Promise<void> {
    await this.#thread.write(
      ['DELETE FROM plans WHERE expires < ?', Date.now()],
      ['INSERT INTO plans VALUES (?, ?, ?, ?)', plan.id, plan.owner, expires, JSON.stringify(plan)],
    );
  }

  /** Removes it and gives it, so that only one caller gets it. Undefined if it is gone, too old or another's. */
  async take(id: string, owner: string): Promise<PlanRecord | undefined> {
    const sql = 'DELETE FROM plans WHERE id = ? AND owner = ? AND expires >= ? RETURNING plan';
    const [row] = await this.#thread.write<{ plan: string }>([sql, id, owner, Date.now()]);
    return row && (JSON.parse(row.plan) as PlanRecord);
  }

  async remove(id: string): Promise<void> {
    await this.#thread.write(['DELETE FROM plans WHERE id = ?', id]);
  }
}
