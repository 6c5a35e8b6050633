file: [template.yaml]
framework: [cloudformation]
skip-download: true
compact: true
quiet: true
skip-check:
  # The next four want a customer-managed KMS key, which costs $1 a month and needs a route from the VPC to KMS.
  # These resources are encrypted with AWS's own keys instead.
  - CKV_AWS_27 # Queues.
  - CKV_AWS_149 # Secrets.
  - CKV_AWS_158 # Logs.
  - CKV_AWS_173 # Function variables.
  - CKV_AWS_26 # The alarm topic: CloudWatch cannot publish under AWS's key for SNS, and alarms hold no user data.
  - CKV_AWS_16 # The database is encrypted, behind a condition that Checkov cannot read. test_template.py checks it.
  - CKV_AWS_157 # Multi-AZ doubles the largest cost, so it is left to the parameter DatabaseMultiAz.
  - CKV_AWS_118 # Enhanced monitoring adds a role and a cost, and no protection.
  - CKV_AWS_161 # The functions use a generated password, which also works with any other Postgres.
  - CKV_AWS_115 # Only render needs reserved concurrency. The others are bounded by throttles and by their queues.
  # Functions need no dead-letter queue. All work is kept in Postgres, so a lost event loses none, and the SQS queues
  # have a dead-letter queue of their own.
  - CKV_AWS_116
  - CKV_AWS_18 # S3's access logs would hold the unguessable keys of public files.
  - CKV_AWS_86 # CloudFront's access logs would too. The gateway and the functions log every API request.
  - CKV_AWS_68 # WAF starts at $5 a month. The gateway throttles, and the functions limit each caller.
  - CKV_AWS_174 # A *.cloudfront.net name cannot set a minimum TLS version. The operator's own domains get 1.2.
