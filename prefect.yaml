# Every flow as a deployment. `msabert up` registers them; on a server of your own:
#   prefect work-pool create msabert --type process && prefect deploy --all
# Orchestrating flows, CPU stages and GPU stages have a queue each, so that a worker's limit on one
# kind can never starve a run that waits for another. Schedules are off until they are turned on.
name: msabert

# It builds nothing. It asks the server which schedules are on, so that deploying again keeps them.
build:
  - msabert.flows.runtime.deployments.prepare: {id: now}
pull:
  - prefect.deployments.steps.set_working_directory: {directory: "{{ now.directory }}"}

# `schedules: null` asks no question, and keeps the schedules that you have added.
deployments:
  - name: default
    entrypoint: msabert.flows.build.build_dataset
    work_pool: {name: msabert, work_queue_name: flows}
    schedules: null
  - name: default
    entrypoint: msabert.flows.labels.select_cohort
    work_pool: {name: msabert, work_queue_name: cpu}
    schedules: null
  - name: default
    entrypoint: msabert.flows.fetch.fetch_patents
    work_pool: {name: msabert, work_queue_name: cpu}
    schedules: null
  - name: default
    entrypoint: msabert.flows.outcomes.fetch_outcomes
    work_pool: {name: msabert, work_queue_name: cpu}
    schedules: null
  - name: default
    entrypoint: msabert.flows.labels.build_labels
    work_pool: {name: msabert, work_queue_name: cpu}
    schedules: null
  - name: default
    entrypoint: msabert.flows.embedding.tokenize
    work_pool: {name: msabert, work_queue_name: cpu}
    schedules: null
  - name: default
    entrypoint: msabert.flows.embedding.embed
    work_pool: {name: msabert, work_queue_name: gpu}
    schedules: null
  - name: default
    entrypoint: msabert.flows.index.build_index
    work_pool: {name: msabert, work_queue_name: cpu}
    schedules: null
  - name: default
    entrypoint: msabert.flows.training.train
    work_pool: {name: msabert, work_queue_name: gpu}
    schedules: null
  - name: default
    entrypoint: msabert.flows.training.transfer
    work_pool: {name: msabert, work_queue_name: gpu}
    schedules: null
  - name: default
    entrypoint: msabert.flows.training.evaluate
    work_pool: {name: msabert, work_queue_name: gpu}
    schedules: null
  - name: default
    entrypoint: msabert.flows.adapt.adapt_encoder
    work_pool: {name: msabert, work_queue_name: gpu}
    schedules: null
  - name: default
    entrypoint: msabert.flows.experiments.run_experiments
    work_pool: {name: msabert, work_queue_name: flows}
    schedules: null
  - name: default
    entrypoint: msabert.flows.weekly.update_weekly
    work_pool: {name: msabert, work_queue_name: flows}
    concurrency_limit: {limit: 1, collision_strategy: ENQUEUE}
    schedules:
      # Grants are published on Tuesdays.
      - {slug: weekly, cron: "0 6 * * 3", timezone: America/New_York, active: "{{ now.weekly }}"}
  - name: monthly
    description: Train MSABERT again on each of the thesis's tasks that has labels.
    entrypoint: msabert.flows.experiments.run_experiments
    work_pool: {name: msabert, work_queue_name: flows}
    parameters: {model: [msabert], seeds: 1, transfer: false, keep_better: true}
    concurrency_limit: {limit: 1, collision_strategy: ENQUEUE}
    schedules:
      - {slug: monthly, cron: "0 2 1 * *", timezone: America/New_York, active: "{{ now.monthly }}"}
