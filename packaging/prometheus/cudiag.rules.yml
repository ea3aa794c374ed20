# Alerts on cudiag's metrics. Name this file under rule_files in prometheus.yml.
groups:
  - name: cudiag
    rules:
      - alert: CudaBroken
        expr: cudiag_causes{severity="error"} > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "CUDA is broken on {{ $labels.instance }}: {{ $labels.code }}"
          description: "For the evidence and the fix, run 'cudiag check' there."

      - alert: CudaBreaksAtNextBoot
        expr: cudiag_findings{code="next-boot-driver-missing"} > 0
        # DKMS needs some minutes to build the module for a new kernel.
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "The newest kernel on {{ $labels.instance }} has no NVIDIA module"
          description: "Do not reboot it yet. For the fix, run 'cudiag check' there."

      - alert: CudaDriverVersionsDiffer
        expr: count by (job) (count by (job, version) (cudiag_driver_info)) > 1
        # A rolling upgrade takes a while.
        for: 6h
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} NVIDIA driver versions are in use in job {{ $labels.job }}"
          description: "To list them: count by (version) (cudiag_driver_info)"

      # A metrics file outlives its daemon. One that is alive runs at least once an hour.
      - alert: CudiagStale
        expr: time() - cudiag_last_run_timestamp_seconds > 3 * 3600
        labels:
          severity: warning
        annotations:
          summary: "cudiag has not diagnosed {{ $labels.instance }} for three hours"
          description: "Its other metrics are as old. See 'systemctl status cudiag' there."
