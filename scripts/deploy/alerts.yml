# For Prometheus's rule_files.
groups:
  - name: rdmasnoop
    rules:
      # A job that computes does not wait, and one that communicates moves bytes.
      - alert: RdmaJobHung
        expr: |
          sum by (instance, namespace, pod, scheduler, job_id) (rate(rdmasnoop_waiting_seconds_total[2m])) > 0.9
          unless
          sum by (instance, namespace, pod, scheduler, job_id) (rate(rdmasnoop_bytes_total[2m])) > 0
        for: 1m
        annotations:
          summary: A job on {{ $labels.instance }} waits on RDMA, and moves nothing.
          description: Run `rdmasnoop record --duration 5` on its hosts, and `rdmasnoop why` on the files.
