// The members of a bundle mostly have the same plan, since their arguments are no part of it.
import { writePlan } from '../../launcher/plan.js';
import { ROW_FIELDS } from '../../model/spec.js';
import { isAlikeBut } from '../../support/alike.js';
import type { JobRequest } from '../backend.js';

const NOT_IN_A_PLAN = new Set([...ROW_FIELDS, 'id', 'nonce', 'createdAt', 'row', 'files']);

export class MemberPlans {
  #last: { request: JobRequest; transfer: boolean; plan: string } | undefined;

  of(request: JobRequest, transfer: boolean): string {
    if (this.#last?.transfer === transfer && isAlike(request, this.#last.request)) return this.#last.plan;
    const { executable, stdin } = request.spec;
    const program = executable.name ? `./${executable.name}` : executable.source;
    const plan = writePlan(request, { program, stdin, ownStdout: true, member: { transfer } });
    this.#last = { request, transfer, plan };
    return plan;
  }
}

function isAlike(one: JobRequest, other: JobRequest): boolean {
  const hasSameFiles = one.files.length === other.files.length && one.files.every((file, n) => file === other.files[n]);
  return hasSameFiles && one.resumes === other.resumes && isAlikeBut(NOT_IN_A_PLAN, one.spec, other.spec);
}
