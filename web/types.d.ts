// The parts of schema/openapi.json that the dashboard reads, and its own shared types. No code: nothing is built.

type Maybe<T> = T | null | undefined;
type Verdict = "ok" | "warning" | "error";
type Tone = Verdict | "note" | "unknown" | "absent";
type Variables = Record<string, string>;

interface Origin {
  text: Maybe<string>;
  path: Maybe<string>;
  line: Maybe<number>;
}

interface Fix {
  text: string;
  command: Maybe<string>;
  needs_root: boolean;
  verified: boolean;
}

interface Finding {
  id: string;
  code: string;
  severity: "error" | "warning" | "note";
  target: Maybe<string>;
  context: Maybe<string>;
  env?: Variables;
  message: string;
  caused_by: Maybe<string>;
  ignored?: boolean;
  last_worked?: { run: number; created_at: string };
  evidence: Origin[];
  fixes: Fix[];
}

interface StackRow {
  layer: string;
  label: string;
  value: Maybe<string>;
  detail: Maybe<string>;
  status: Tone;
  target: Maybe<string>;
  context?: string;
  env?: Variables;
  findings?: string[];
}

interface Library {
  name: string;
  needed_by: Maybe<string>;
  path: Maybe<string>;
  via: Maybe<string>;
  need?: string;
  state?: string;
  tried: { path: string; via: string; reason: string }[];
}

interface Trace {
  path: string;
  loads: boolean;
  libraries: Library[];
  chain?: { path: string; strips_variables: boolean; reason: Maybe<string> }[];
  stripped_variables?: string[];
  missing_symbols?: { symbol: Maybe<string>; version: Maybe<string>; needed_by: string; provider: Maybe<string> }[];
  doubts?: string[];
}

interface Variable {
  name: string;
  value: string;
  origin: Maybe<Origin>;
  entries?: { value: string; exists: Maybe<boolean>; origin: Maybe<Origin> }[];
}

interface StartContext {
  name: string;
  variables: Variable[];
  unfollowed?: Origin[];
}

interface Coverage {
  gpu: Maybe<string>;
  capability: Maybe<string>;
  share: number;
  via: "cubin" | "ptx" | "none";
}

interface GpuCode {
  file: string;
  targets: string[];
  coverage: Coverage[];
}

interface JudgedTarget {
  path: string;
  kind: Maybe<string>;
  context: string;
  env?: Variables;
  status: Verdict;
  loads_in?: Record<string, Maybe<boolean>>;
  python?: Maybe<{ version: Maybe<string> }>;
  frameworks?: { name: string; title: string; version: Maybe<string>; cuda: Maybe<string> }[];
  gpu_code?: GpuCode[];
  trace?: Maybe<Trace>;
}

interface WatchedTarget {
  id: number;
  path: string;
  context: string;
  env: Variables;
  source: "command-line" | "api" | "found";
}

interface Gpu {
  name: Maybe<string>;
  capability: Maybe<string>;
  architecture: Maybe<string>;
  bus_id: Maybe<string>;
  pci_id: Maybe<string>;
  kernel_driver: Maybe<string>;
  external: Maybe<boolean>;
  assumed: Maybe<boolean>;
}

interface Device {
  index: number;
  name: string;
  uuid: Maybe<string>;
  bus_id: Maybe<string>;
  capability: Maybe<string>;
  architecture: Maybe<string>;
  total_bytes: number;
  cores: Maybe<number>;
  attributes: Record<string, number | undefined>;
  peers: number[];
  smoke: Maybe<{ passed: boolean; detail: string }>;
}

interface ManagedGpu {
  bus_id: Maybe<string>;
  total_bytes: Maybe<number>;
  free_bytes: Maybe<number>;
  mig_instances: Maybe<number>;
  pending_remap: boolean;
  holders: { pid: number; name: Maybe<string>; bytes: Maybe<number> }[];
}

interface Devices {
  outcome: string;
  library: Maybe<string>;
  failed_call: Maybe<string>;
  error_name: Maybe<string>;
  detail: Maybe<string>;
  cuda_version: Maybe<string>;
  devices: Device[];
  nvml: { gpus: ManagedGpu[] };
}

interface Fit {
  version: string;
  fits: Maybe<boolean>;
  reason: Maybe<string>;
}

interface BuildFit extends Fit {
  framework: string;
  cuda: Maybe<string>;
}

interface Facts {
  host?: { name: Maybe<string>; hostname: Maybe<string> };
  gpus?: Gpu[];
  driver?: Maybe<{ version: Maybe<string>; cuda_version: Maybe<string> }>;
  toolkits?: { version: Maybe<string> }[];
  contexts?: StartContext[];
  targets?: JudgedTarget[];
  devices?: Maybe<Devices>;
  build?: Maybe<{ settings: { command: Maybe<string> }[] }>;
  fits?: Maybe<{ toolkits?: Fit[]; builds?: BuildFit[] }>;
}

interface Diagnosis {
  id?: Maybe<number>;
  tool_version: string;
  tables_version: string;
  created_at: string;
  status: Verdict;
  summary: string;
  findings: Finding[];
  checks: { code: string; status: "passed" | "failed" | "skipped" | "unknown"; reason: Maybe<string> }[];
  stack?: StackRow[];
  facts: Facts;
}

interface Run {
  id: number;
  created_at: string;
  last_seen_at: string;
  status: Verdict;
  summary: string;
  trigger: string;
  repeats: number;
}

interface Change {
  kind: string;
  subject: string;
  target: Maybe<string>;
  before: Maybe<string>;
  after: Maybe<string>;
  text: string;
  explains: string[];
}

interface Diff {
  from: Pick<Run, "id" | "created_at" | "status">;
  to: Pick<Run, "id" | "created_at" | "status">;
  summary: string;
  changes: Change[];
  new_findings: Finding[];
  resolved_findings: Finding[];
}

interface CheckHelp {
  code: string;
  title: string;
  meaning?: string;
  detection?: string;
  remedy?: string;
}

interface Health {
  latest_run: Maybe<number>;
  running: boolean;
  problems: string[];
}

/** What the page knows of the daemon. */
interface Session {
  link: "connecting" | "live" | "lost" | "locked";
  report: Diagnosis | null;
  /** What a run is doing now; null between runs. */
  step: string | null;
  problems: string[];
}

type Child = Node | string | number | null | undefined | false | Child[];

/** A view builds its forms once, and draws the rest again whenever the report or its address changes. */
interface View {
  element: HTMLElement;
  draw(report: Diagnosis, query: URLSearchParams): void;
}
