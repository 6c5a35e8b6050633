import type { Schemas, Stats } from "imgpress";
import type { VNode } from "preact";

import { useRead } from "../../service/reads.js";
import { can } from "../../service/session.js";
import { formatBytes, formatCount, formatSeconds, formatTime } from "../../ui/format.js";
import { pictureLink } from "../../ui/links.js";
import { Card, Facts, Loaded, Screen } from "../../ui/screen.js";
import { DayChart, type Measure } from "./chart.js";

type Day = Schemas["DayStats"];

const DAYS = 30;
const DAY_MILLISECONDS = 86_400_000;
const REFRESH_MILLISECONDS = 15_000;
/** A job takes seconds, so one that has waited this long is behind a backlog. */
const BEHIND_SECONDS = 60;

const MEASURES: (Measure & { of(day: Day): number })[] = [
  { title: "Uploads", of: (day) => day.jobs_done + day.jobs_failed, format: formatCount },
  { title: "Bytes saved", of: (day) => day.bytes_in - day.bytes_out, format: formatSignedBytes },
  { title: "Failures", of: (day) => day.jobs_failed, format: formatCount, isBad: true },
];

export function Overview(): VNode {
  const stats = useRead(["stats"], (client) => client.stats(), { lifetime: () => REFRESH_MILLISECONDS });
  return (
    <Screen title="Overview" aside={<small>Jobs that ended in the last {DAYS} days, in UTC</small>}>
      <Loaded read={stats}>
        {({ queue, days }) => (
          <>
            <Days days={days} />
            <div class="columns">
              <Queue queue={queue} />
              {can("files:read") && <LatestFailures />}
            </div>
          </>
        )}
      </Loaded>
    </Screen>
  );
}

function Days({ days }: Pick<Stats, "days">): VNode {
  // The API leaves out a day with no traffic.
  const today = Math.max(Date.now(), ...days.map((day) => Date.parse(day.date)));
  const dates = Array.from({ length: DAYS }, (_, index) => new Date(today - (DAYS - 1 - index) * DAY_MILLISECONDS));
  const found = dates.map((date) => days.find((day) => date.toISOString().startsWith(day.date)));
  return (
    <>
      <div class="charts">
        {MEASURES.map((measure) => (
          <DayChart
            key={measure.title}
            {...measure}
            dates={dates}
            values={found.map((day) => (day ? measure.of(day) : 0))}
          />
        ))}
      </div>
      <details>
        <summary>The same as a table</summary>
        <table>
          <thead>
            <tr>
              <th>Day</th>
              {MEASURES.map(({ title }) => (
                <th key={title}>{title}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {days.map((day) => (
              <tr key={day.date}>
                <th scope="row">{day.date}</th>
                {MEASURES.map(({ title, of, format }) => (
                  <td key={title}>{format(of(day))}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </details>
    </>
  );
}

function Queue({ queue }: Pick<Stats, "queue">): VNode {
  const isBehind = queue.oldest_pending_seconds >= BEHIND_SECONDS;
  const waiting = (count: number, seconds: number): string =>
    count > 0 ? `${formatCount(count)}, the oldest for ${formatSeconds(seconds)}` : "None";
  return (
    <Card
      title="Queue"
      aside={<span class={isBehind ? "badge bad" : "badge good"}>{isBehind ? "Behind" : "Keeping up"}</span>}
    >
      <Facts
        of={{
          Running: `${queue.processing} of at most ${queue.max_inflight}`,
          Waiting: waiting(queue.pending, queue.oldest_pending_seconds),
          "Low priority": waiting(queue.pending_low, queue.oldest_pending_low_seconds),
        }}
      />
    </Card>
  );
}

function LatestFailures(): VNode {
  const jobs = useRead(["failures"], (client) => client.jobs.list({ status: "failed", limit: 5 }).page());
  return (
    <Card title="Latest failures">
      <Loaded read={jobs}>
        {({ items }) => (
          <ul class="rows">
            {items.length === 0 && <li class="quiet">None among the latest jobs.</li>}
            {items.map((job) => (
              <li key={job.job_id}>
                <a href={pictureLink(job.file_id)}>{job.error}</a>
                <small>{formatTime(job.created_at)}</small>
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}

/** An output can be larger than its upload. */
function formatSignedBytes(count: number): string {
  return (count < 0 ? "−" : "") + formatBytes(Math.abs(count));
}
