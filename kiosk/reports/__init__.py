"""Sales figures, and the ways in which they are shown and exported. Also the titles of alerts.

- `figures`: `SalesSource`, `build_report`, `SalesReport`. Every view shows these figures, and adds up nothing itself
- `captions`, `tables`, `charts`: a report as text, as tables and as bar charts
- `sales_export`: `export_sales`, to CSV, xlsx or HTML
- `html_report`: the report as one page, and `render_template`
- `alert_text`: `alert_title`
"""
